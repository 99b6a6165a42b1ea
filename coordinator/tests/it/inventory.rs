//! The inventory's file.

use archsweep_coordinator::inventory;

#[test]
fn the_inventory_keeps_its_format_and_leaves_a_newer_one_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (path, stored) = (folder.path().join(inventory::FILE), include_str!("inventory-1.json"));
    std::fs::write(&path, stored).unwrap();
    let listed = inventory::update(&path, |it| it.devices["GPU-1"].clone()).unwrap();
    assert_eq!(
        (listed.tested_ms, listed.device.details.ecc_corrected),
        (Some(1_790_000_000_000), Some(3))
    );
    assert_eq!(inventory::read(&path).unwrap().devices["GPU-1"], listed);

    let newer = stored.replace("\"format\": 1", "\"format\": 2");
    std::fs::write(&path, &newer).unwrap();
    assert!(inventory::update(&path, |_| ()).unwrap_err().to_string().contains("format 2"));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), newer);
}
