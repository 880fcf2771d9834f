//! A source as `hive add` takes it. Nothing is fetched.

use std::path::Path;

use hive_install::Address;

const PASSWORD: &str = "Z9secret9Z";

pub(crate) fn check(text: &str) {
    if let Ok(address) = parse(text) {
        let shown = address.to_string();
        assert!(!shown.contains(char::is_control), "{shown:?} could rewrite a terminal");
        assert!(!["-", "ssh://-"].iter().any(|it| shown.starts_with(it)), "{shown:?} is an option");
    }
    if !text.contains(PASSWORD) {
        let said = match parse(&format!("https://user:{PASSWORD}@{text}")) {
            Ok(address) => address.to_string(),
            Err(error) => error.to_string(),
        };
        assert!(!said.contains(PASSWORD), "{said}");
    }
}

fn parse(text: &str) -> hive_core::Result<Address> {
    Address::parse(text, Path::new("/nowhere"))
}
