//! Other people's skills to install from: folders, repositories and sites.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use wiremock::{MockServer, Request, ResponseTemplate};

use crate::providers::serve;
use crate::world::{Ran, World};

impl World {
    /// A skill beside the project, in `../FOLDER/NAME`, whose body and script give its version.
    pub(crate) fn offer(&self, folder: &str, name: &str, version: &str) -> &Self {
        let text = format!(
            "---\nname: {name}\ndescription: Fires {name} in a kiln.\ntags: [clay]\nversion: {version}\n---\nBODY-{version}.\n"
        );
        self.write(&format!("../{folder}/{name}/SKILL.md"), text);
        self.write(
            &format!("../{folder}/{name}/run.sh"),
            format!("#!/bin/sh\necho ran {version}\n"),
        )
    }

    /// Publishes a version of a skill in `../site`.
    pub(crate) fn release(&self, name: &str, version: &str) -> &Self {
        self.offer("drafts", name, version);
        self.hive(&["publish", &format!("../drafts/{name}"), "--to", "../site"])
            .expect(0, "published");
        self
    }

    /// Serves `../site` as it is at each request.
    pub(crate) async fn site(&self) -> MockServer {
        let site = self.path("../site");
        serve(move |request: &Request| match std::fs::read(site.join(&request.url.path()[1..])) {
            Ok(bytes) => ResponseTemplate::new(200).set_body_bytes(bytes),
            Err(_) => ResponseTemplate::new(404),
        })
        .await
    }

    /// Runs a shell line in a folder, with no configuration of the user's.
    #[track_caller]
    pub(crate) fn shell(&self, folder: &str, line: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", line]).current_dir(self.path(folder)).env("HOME", self.path("../user"));
        Ran::from(&mut shell).expect(0, "").stdout.trim().into()
    }

    /// Commits all of `../repo`, and gives the commit.
    pub(crate) fn commit(&self) -> String {
        self.shell("../repo", "git init -qb main; git add -A; git -c user.name=t -c user.email=t@example.test commit -qm c; git rev-parse HEAD")
    }

    pub(crate) fn repository(&self) -> String {
        format!("file://{}", self.shown("../repo"))
    }

    /// The lock file and each installed file.
    pub(crate) fn installed(&self) -> BTreeMap<String, Vec<u8>> {
        let mut files = BTreeMap::new();
        for top in ["hive.lock", ".agents/skills"] {
            collect(&self.path(top), top.into(), &mut files);
        }
        files
    }

    pub(crate) fn lock(&self) -> serde_json::Value {
        serde_json::from_str(&self.read("hive.lock")).unwrap()
    }
}

fn collect(path: &Path, name: String, files: &mut BTreeMap<String, Vec<u8>>) {
    for entry in std::fs::read_dir(path).into_iter().flatten().map(Result::unwrap) {
        collect(&entry.path(), format!("{name}/{}", entry.file_name().display()), files);
    }
    files.extend(std::fs::read(path).map(|bytes| (name, bytes)));
}
