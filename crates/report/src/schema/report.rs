//! The schema of the JSON report. Its objects are open, because later releases add fields.

use archsweep_model::{
    ElementType,
    build::Compiler,
    execute::{Sanitizer, Status},
    finding::{Axis, Basis, Cause, GroupVerdict, Language, NoteKind, Standing, Symptom},
    fleet::DeviceKind,
    gap::GapKind,
    hazard::{HazardKind, Lack, Openness},
    judgement::{ChangeKind, UpgradeVerdict, WaiverState},
    program_run::ErrorCheck,
    run::Verdict,
};
use serde_json::{Value, json};

use super::{defined, described, document, list, map, object, text, truth, whole, words};

/// For what `--json` writes.
pub fn report_schema() -> Value {
    let note = object([
        ("case", text()),
        ("kind", words(NoteKind::ALL)),
        ("output", nullable(text())),
        ("text", text()),
    ]);
    let gap = object([
        ("kind", words(GapKind::ALL)),
        ("reason", text()),
        ("cases", list(text())),
        ("cells", natural()),
        ("blocks", described(truth(), "Whether it makes the run incomplete")),
    ]);
    let mut root = object([
        ("format", json!({ "const": crate::json::FORMAT })),
        ("run", header()),
        ("cells?", described(list(cell()), "The planned cells")),
        ("inspection?", described(inspection(), "In place of the cells, if nothing was run")),
        ("findings", list(finding())),
        ("experiments?", list(experiment())),
        ("notes?", list(note)),
        ("flag_notes", list(text())),
        ("gaps", described(list(gap), "What was asked for and not covered")),
        ("baseline?", baseline()),
        ("waivers?", list(waiver())),
        ("upgrades?", list(upgrade())),
    ]);
    root["oneOf"] = json!([{ "required": ["cells"] }, { "required": ["inspection"] }]);
    let digest = json!({ "type": "string", "pattern": "^[0-9a-f]{64}$" });
    let hazard = object([
        ("kind", words(HazardKind::ALL)),
        ("text", text()),
        ("line", nullable(defined("line"))),
        ("count", natural()),
        ("lacks?", described(words(Lack::ALL), "What a flag or lock needs in order to end a race")),
    ]);
    let definitions = [
        ("digest", described(digest, "The BLAKE3 of an array's raw elements")),
        ("status", words(Status::ALL)),
        ("cause", words(Cause::ALL)),
        ("line", object([("file", text()), ("line", natural())])),
        ("hazard", hazard),
        ("resources", resources()),
    ];
    document("archsweep report", root, definitions)
}

fn nullable(schema: Value) -> Value {
    json!({ "anyOf": [schema, { "type": "null" }] })
}

fn natural() -> Value {
    whole(0)
}

fn outputs() -> Value {
    described(map(list(defined("digest"))), "For each output, the distinct arrays of the repeats")
}

fn header() -> Value {
    let builds = object([("total", natural()), ("compiled", natural()), ("cached", natural())]);
    object([
        ("id", text()),
        ("suite", text()),
        ("verdict", words(Verdict::ALL)),
        ("started", json!({ "type": "string", "format": "date-time" })),
        ("duration_ms", natural()),
        ("stopped", described(nullable(text()), "Why the run ended early")),
        ("selection?", described(selection(), "What --case, --host and --pool narrowed it to")),
        ("builds", builds),
        ("reference?", described(text(), "What the run's reference cells cannot show")),
    ])
}

fn selection() -> Value {
    let choice = || object([("named", list(text())), ("chosen", natural()), ("total", natural())]);
    let left_out = described(list(text()), "The suite's cases that were not chosen");
    object([
        ("cases?", choice()),
        ("hosts?", choice()),
        ("pools?", choice()),
        ("left_out?", left_out),
    ])
}

fn cell() -> Value {
    let device = object([
        ("kind", words(DeviceKind::ALL)),
        ("name", text()),
        ("compute_capability", text()),
        ("driver", text()),
        ("uuid", nullable(text())),
        ("host", nullable(text())),
        ("details?", details()),
    ]);
    let offset = json!({ "type": "integer" });
    let overrun = object([("buffer", text()), ("offset", offset), ("bytes", natural())]);
    object([
        ("id", natural()),
        ("case", text()),
        ("toolkit", described(nullable(text()), "Null for a prebuilt image")),
        ("toolkit_version", nullable(text())),
        ("compiler", nullable(words(Compiler::ALL))),
        ("host_compiler?", nullable(text())),
        ("flags", described(text(), "The flag set's name")),
        ("target", text()),
        ("built_for", nullable(text())),
        ("device", device),
        ("status", defined("status")),
        ("reason", nullable(text())),
        ("outputs", outputs()),
        ("overruns?", list(overrun)),
        ("resources", nullable(defined("resources"))),
        ("device_debug?", described(truth(), "Whether the code was built with -G")),
        ("same_as", described(nullable(natural()), "The equal cell that ran in this one's place")),
        ("program?", program()),
        ("hazard_check?", hazard_check()),
        ("exact?", described(truth(), "On reference cells: whether PTX allows no other result")),
        ("open?", list(words(Openness::ALL))),
        ("hazards?", list(defined("hazard"))),
    ])
}

fn hazard_check() -> Value {
    let unchecked = object([
        ("kind", words(&["no_ptx", "sample", "executor", "history", "lost"])),
        ("blocks?", natural()),
        ("finished?", natural()),
        ("abandoned?", natural()),
        ("reason?", text()),
    ]);
    let check = object([("hazards?", list(defined("hazard"))), ("unchecked?", unchecked)]);
    described(check, "On GPU cells of kernels: what the reference executor saw in their PTX")
}

fn program() -> Value {
    let code = object([
        ("file", text()),
        ("targets", list(text())),
        ("release", nullable(text())),
        ("debug", truth()),
        ("kernels", map(nullable(defined("resources")))),
    ]);
    let timings = object([
        ("output", text()),
        ("count", whole(0)),
        ("lines", described(list(text()), "The first line of each wording, with its marks")),
        ("is_all", described(truth(), "Whether the rest of the output holds no result")),
    ]);
    object([
        ("compiled_by", list(object([("nvcc", text()), ("host", nullable(text()))]))),
        ("code", described(list(code), "One for each fatbin")),
        ("libraries", described(list(text()), "The driver and CUDA libraries that were loaded")),
        ("error_check", nullable(words(ErrorCheck::ALL))),
        ("timings", described(list(timings), "The figures that were left out of each text")),
    ])
}

fn details() -> Value {
    object([
        ("pool", nullable(text())),
        ("job", described(nullable(text()), "The Slurm job that brought the device")),
        ("vbios", nullable(text())),
        ("ecc_corrected", nullable(natural())),
        ("ecc_uncorrected", nullable(natural())),
    ])
}

fn resources() -> Value {
    object([
        ("registers", natural()),
        ("stack_bytes", natural()),
        ("spill_bytes", nullable(natural())),
        ("shared_bytes", natural()),
        ("code_bytes?", nullable(natural())),
        ("occupancy?", nullable(natural())),
        ("time_ns?", nullable(natural())),
    ])
}

fn finding() -> Value {
    let group = object([
        ("when", described(text(), "The condition that picks out these cells")),
        ("cells", list(natural())),
        ("verdict", words(GroupVerdict::ALL)),
        ("status", nullable(defined("status"))),
        ("messages", list(text())),
        ("differences", list(difference())),
    ]);
    let code = object([
        ("language", words(Language::ALL)),
        ("from", text()),
        ("to", text()),
        ("text", text()),
    ]);
    let explanation = object([
        ("summary", text()),
        ("next", list(text())),
        ("workaround", nullable(text())),
        ("ruled_out", list(defined("cause"))),
        ("root", described(nullable(text()), "Equal in findings that one change explains")),
        ("experiments", list(natural())),
        ("code", list(code)),
    ]);
    object([
        ("case", text()),
        ("symptom", words(Symptom::ALL)),
        ("outputs", list(text())),
        ("axes", list(words(Axis::ALL))),
        ("confounded", list(words(Axis::ALL))),
        ("cause", defined("cause")),
        ("waived", truth()),
        ("standing?", described(words(Standing::ALL), "Against the baseline")),
        ("new_because?", text()),
        ("groups", list(group)),
        ("evidence", list(object([("experiment", text()), ("observed", text())]))),
        ("line", nullable(defined("line"))),
        ("explanation", nullable(explanation)),
    ])
}

fn difference() -> Value {
    let distance = || nullable(json!({ "type": "number", "minimum": 0 }));
    let sample = object([("index", natural()), ("value", text()), ("basis_value", text())]);
    let spread = object([
        ("ulp", described(list(natural()), "Entry k counts distances from 2^k to below 2^(k+1)")),
        ("stretch", described(whole(1), "The elements that each of `places` covers")),
        ("places", described(list(natural()), "The differing elements in each stretch")),
        ("span", described(list(natural()), "The first and the last differing index")),
    ]);
    object([
        ("output", text()),
        ("element", words(ElementType::ALL)),
        ("digest", defined("digest")),
        ("basis", words(Basis::ALL)),
        ("basis_digest", defined("digest")),
        ("elements", natural()),
        ("differing", natural()),
        ("beyond_tolerance", natural()),
        ("first", nullable(sample)),
        ("max_ulp", natural()),
        ("max_abs", distance()),
        ("max_rel", distance()),
        ("nan", natural()),
        ("infinity", natural()),
        ("signed_zero", natural()),
        ("nan_payload", natural()),
        ("spread?", spread),
    ])
}

fn experiment() -> Value {
    let class = object([
        ("kind", words(DeviceKind::ALL)),
        ("compute_capability", text()),
        ("name", text()),
        ("driver", text()),
        ("driver_cuda", text()),
    ]);
    let device = object([
        ("class", class),
        ("uuid", text()),
        ("host", text()),
        ("memory_bytes", natural()),
        ("details?", details()),
    ]);
    object([
        ("id", natural()),
        ("case", nullable(text())),
        ("label", text()),
        ("kind", words(&["build", "disassemble", "reference", "gpu"])),
        ("toolkit", nullable(text())),
        ("flags", list(text())),
        ("built_for", nullable(text())),
        ("sanitizer", nullable(words(Sanitizer::ALL))),
        ("device", nullable(device)),
        ("status", defined("status")),
        ("reason", nullable(text())),
        ("outputs", outputs()),
        ("exact", nullable(truth())),
        ("hazards", list(defined("hazard"))),
        ("device_us", natural()),
    ])
}

fn baseline() -> Value {
    let gone = || {
        list(object([
            ("case", text()),
            ("symptom", words(Symptom::ALL)),
            ("cause", defined("cause")),
        ]))
    };
    object([
        ("file", text()),
        ("compared", natural()),
        ("fixed", gone()),
        ("unchecked", described(gone(), "Known findings that this run could not have shown")),
        ("edited?", described(list(text()), "Cases whose sources or build changed")),
        ("stale", described(list(text()), "Cases whose launch or inputs changed")),
        ("added", list(text())),
    ])
}

fn waiver() -> Value {
    let waiver = object([
        ("origin", text()),
        ("case", text()),
        ("cause", defined("cause")),
        ("symptom?", words(Symptom::ALL)),
        ("status?", words(Status::ALL)),
        ("when", nullable(map(nullable(text())))),
        ("within", nullable(map(nullable(json!({ "type": "number" }))))),
        ("reason", text()),
        ("until", json!({ "type": "string", "format": "date" })),
    ]);
    object([
        ("waiver", waiver),
        ("state", words(WaiverState::ALL)),
        ("findings", described(list(natural()), "Positions in the report's findings")),
        ("miss", nullable(text())),
    ])
}

fn upgrade() -> Value {
    let change = object([
        ("kind", words(ChangeKind::ALL)),
        ("case", text()),
        ("devices", list(text())),
        ("cells", natural()),
        ("detail", text()),
        ("blocks", truth()),
    ]);
    object([
        ("from", text()),
        ("to", text()),
        ("verdict", words(UpgradeVerdict::ALL)),
        ("compared", natural()),
        ("uncompared", natural()),
        ("changes", list(change)),
    ])
}

fn inspection() -> Value {
    let toolkit = object([
        ("toolkit", text()),
        ("targets", list(text())),
        ("after", nullable(text())),
        ("drops", list(text())),
        ("adds", list(text())),
        ("drops_drivers", truth()),
        ("least_driver", nullable(natural())),
        ("cannot_serve", list(text())),
    ]);
    let build = object([
        ("case", text()),
        ("kernel", nullable(text())),
        ("cells", list(natural())),
        ("toolkit", nullable(text())),
        ("flags", text()),
        ("host_compiler", nullable(text())),
        ("built_for", nullable(text())),
        ("status", defined("status")),
        ("reason", nullable(text())),
        ("resources", nullable(defined("resources"))),
        ("code", nullable(defined("digest"))),
        ("device_debug", truth()),
        ("stray_debug", truth()),
        ("warnings", list(text())),
    ]);
    let change = object([
        ("axis", words(Axis::ALL)),
        ("from", described(natural(), "A position in `builds`, as is `to`")),
        ("to", natural()),
        ("breaks", truth()),
        ("same_code", nullable(truth())),
        ("resources", list(object([("figure", text()), ("from", natural()), ("to", natural())]))),
        ("new_warnings", list(text())),
    ]);
    object([("toolkits", list(toolkit)), ("builds", list(build)), ("changes", list(change))])
}
