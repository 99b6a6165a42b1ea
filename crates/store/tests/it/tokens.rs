//! Tokens with roles.

use std::fs;

use archsweep_model::Digest;
use archsweep_store::{Home, Role, StoreError};

const FORMAT_1: &str =
    r#"{"format":1,"name":"nightly","roles":["submit","agent"],"made":"2026-12-25T16:00:00Z"}"#;

#[test]
fn a_token_is_found_until_revoked_and_is_never_stored() {
    let folder = tempfile::tempdir().unwrap();
    let tokens = Home::at(folder.path().into()).tokens();
    let token = tokens.create("ci", &[Role::Submit]).unwrap();
    assert_eq!(tokens.find(&token).unwrap().unwrap().roles, [Role::Submit].into());
    assert_eq!(tokens.find("../token").unwrap(), None);
    let file = fs::read_dir(folder.path().join("tokens")).unwrap().next().unwrap().unwrap().path();
    assert!(!format!("{file:?} {}", fs::read_to_string(&file).unwrap()).contains(&token));

    assert!(matches!(tokens.create("CI", &[Role::Read]), Err(StoreError::TokenExists(_))));
    assert!(matches!(tokens.create("../a", &[Role::Read]), Err(StoreError::BadTokenName(_))));
    fs::write(folder.path().join("tokens/damaged.json"), "{").unwrap();
    tokens.revoke("ci").unwrap();
    assert_eq!(tokens.find(&token).unwrap(), None);
    assert!(matches!(tokens.revoke("ci"), Err(StoreError::NoSuchToken(_))));
}

#[test]
fn format_1_is_still_read_and_a_later_one_opens_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let tokens = Home::at(folder.path().into()).tokens();
    fs::create_dir(folder.path().join("tokens")).unwrap();
    let path = folder.path().join(format!("tokens/{}.json", Digest::of(b"secret")));
    fs::write(&path, FORMAT_1).unwrap();
    assert_eq!(tokens.find("secret").unwrap().unwrap().roles, [Role::Submit, Role::Agent].into());
    fs::write(&path, FORMAT_1.replace(":1,", ":2,")).unwrap();
    assert!(matches!(tokens.find("secret"), Err(StoreError::Newer { found: 2, .. })));
}
