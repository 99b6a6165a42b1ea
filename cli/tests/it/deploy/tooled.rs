//! The chart on a real API server.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
};

use archsweep_testkit::{Ran, Site, succeed, wait_until};
use serde_json::json;

use super::{
    cluster::{Cluster, Process},
    pod::Pod,
};

const CHART: &str = "sweep deploy/helm/archsweep --set image.repository=registry.example/archsweep";

#[test]
#[ignore = "needs helm, etcd and the programs of Kubernetes; .ci/run installs them"]
fn kubernetes_accepts_the_chart_and_its_pods_work_together() {
    let cluster = Cluster::start();
    let render = |options: &str| cluster.run(&format!("helm template {CHART} {options}"));
    let own_secrets = "--set tokens.existingSecret=t,tls.existingSecret=c,nightly.enabled=false";
    for (options, object) in [
        ("", "daemonset.apps/sweep-agent-gpu"),
        ("--values configs/helm-values.yaml", "deployment.apps/sweep-agent-builders"),
        (own_secrets, "statefulset.apps/sweep-coordinator"),
    ] {
        assert!(succeed(&mut cluster.check(&render(options))).contains(object));
    }
    let as_root = render("").replace("runAsNonRoot: true", "runAsNonRoot: false");
    Ran::from(cluster.check(&as_root).output().unwrap()).expect(1, "would violate PodSecurity");

    let values = Site::new(crate::BINARY);
    values.write("fill.cu", crate::FILL);
    crate::write_suite(&values, "toolkits = ['12.4']", &crate::case("fill", "fill.cu"));
    let folder = values.path("").display().to_string();
    cluster.run(&format!(
        "kubectl create configmap kernels --from-file {folder}/fill.cu,{folder}/suite.toml"
    ));
    values.write(
        "values.yaml",
        "agents: { gpu: { settings: \"reference = [8.0, 9.0]\\ngpus = true\" } }\n\
         nightly:\n  args: [run, /suite/suite.toml, --reference, '8.0,9.0', --timeout, 2m]\n  \
         suiteVolume: { configMap: { name: kernels } }",
    );
    cluster.run(&format!("helm install {CHART}"));
    let secrets = || ["tokens", "tls"].map(|it| cluster.get(&format!("secret/sweep-{it}")));
    let before = secrets().map(|it| it["data"].clone());
    cluster.run(&format!("helm upgrade {CHART} --values {folder}/values.yaml"));
    assert_eq!(secrets().map(|it| it["data"].clone()), before);
    run_pods(&cluster);
    place_agents(&cluster, &folder);
}

fn place_agents(cluster: &Cluster, folder: &str) {
    for (name, label, value) in [
        ("operator", "nvidia.com/gpu.present", "true"),
        ("gke", "cloud.google.com/gke-accelerator", "nvidia-l4"),
        ("plugin", "feature.node.kubernetes.io/pci-10de.present", "true"),
        ("bare", "site", "gpu"),
        ("cpu", "nvidia.com/gpu.present", "false"),
    ] {
        let taint = json!({ "key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule" });
        cluster.create(&json!({
            "apiVersion": "v1", "kind": "Node", "spec": { "taints": [taint] },
            "metadata": { "name": name, "labels": { label: value } },
        }));
    }
    let pools = "--set agents.own.nodeSelector.site=gpu,agents.any.replicas=1";
    cluster.run(&format!("helm upgrade {CHART} --values {folder}/values.yaml {pools}"));
    let _controller = cluster.control();
    let nodes = |pool: &str| {
        let pods = format!("pods --selector app.kubernetes.io/component=agent-{pool}");
        let fields = cluster
            .run(&format!("kubectl get {pods} --output jsonpath={{..matchFields..values[0]}}"));
        let mut nodes = Vec::from_iter(fields.split_whitespace());
        nodes.sort_unstable();
        nodes.join(" ")
    };
    wait_until("the pools have pods", || {
        let wanted = |pool| {
            let status = &cluster.get(&format!("daemonset/sweep-agent-{pool}"))["status"];
            status["currentNumberScheduled"]
                .as_u64()
                .filter(|&it| it > 0 && status["desiredNumberScheduled"] == it)
        };
        wanted("gpu").and(wanted("own")).is_some()
    });
    assert_eq!([nodes("gpu"), nodes("own")], ["gke operator plugin", "bare"]);
    let spec = &cluster.get("deployment/sweep-agent-any")["spec"]["template"]["spec"];
    assert!(spec["affinity"].is_null() && spec["nodeSelector"].is_null(), "{spec}");
}

fn run_pods(cluster: &Cluster) {
    let pod = |object, at: &str| {
        let spec = format!("{at}/spec/template/spec");
        Pod::mount(cluster, cluster.get(object).pointer(&spec).unwrap())
    };
    let coordinator = pod("statefulset/sweep-coordinator", "");
    let agent = pod("daemonset/sweep-agent-gpu", "");
    let nightly = pod("cronjob/sweep-nightly", "/spec/jobTemplate");
    assert_eq!(agent.container["resources"]["limits"]["nvidia.com/gpu"], "1");
    let cache = json!({ "name": "ARCHSWEEP_CACHE_SIZE", "value": "10.00 GiB" });
    assert!(agent.container["env"].as_array().unwrap().contains(&cache), "{}", agent.container);
    for pod in [&agent, &nightly] {
        assert_eq!(fs::read_dir(pod.site.path("etc/archsweep/secrets")).unwrap().count(), 2);
    }

    // As GKE's device plugin mounts it, where no loader looks by itself.
    let driver = fs::canonicalize(crate::scripted_site().path("driver/libcuda.so.1")).unwrap();
    let mounted = agent.site.path("usr/local/nvidia/lib64");
    fs::create_dir_all(&mounted).unwrap();
    std::os::unix::fs::symlink(driver, mounted.join("libcuda.so.1")).unwrap();

    let mut start = coordinator.start("");
    start.args(["--listen", "127.0.0.1:0"]).stdout(Stdio::piped());
    let mut server = Process(start.spawn().unwrap());
    let said = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let url = said.strip_prefix("listening on ").filter(|it| it.starts_with("https:")).unwrap();
    let _agent = Process(agent.start(url).env_remove("CUDA_VISIBLE_DEVICES").spawn().unwrap());
    for kind in ["startupProbe", "readinessProbe", "livenessProbe"] {
        let probe = || succeed(&mut coordinator.probe(kind, url));
        wait_until("the agent has joined", || probe().contains("reference"));
        assert!(probe().contains("Scripted"), "{}", probe());
    }
    Ran::from(nightly.start(url).output().unwrap()).expect(0, "CONSISTENT");
    drop(server);
    assert!(!coordinator.probe("livenessProbe", url).output().unwrap().status.success());
}
