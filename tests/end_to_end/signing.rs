//! Packing, signing and publishing, also against other people's tools.

use crate::world::{World, assert_has};

fn signed() -> World {
    let world = World::new();
    // The signature orders `a/b` before `a-b`, which their bytes do not.
    world
        .offer("src", "pots", "1.0.0")
        .write("../src/pots/a/b", "1")
        .write("../src/pots/a-b", "2")
        .write("../src/pots/.文", "3");
    world.hive(&["keygen", "../key"]).expect(0, "key.pub");
    world.hive(&["sign", "../src/pots", "--key", "../key"]).expect(0, "skill.oms.sig");
    world
}

#[test]
fn packing_gives_the_same_bytes_whatever_the_times_and_modes() {
    let world = World::new();
    world
        .offer("src", "pots", "1.0.0")
        .offer("copy", "pots", "1.0.0")
        .shell("../copy/pots", "touch -t 200101010000 *; chmod 600 *");
    for file in ["a.tar.gz", "a.zip", "a.skill"] {
        let digest = |folder| {
            world.json(&["pack", folder, "-o", file])["digest"].as_str().unwrap().to_owned()
        };
        assert_eq!(digest("../src/pots"), digest("../copy/pots"));
    }
    assert_eq!(world.shell("", "tar tzf a.tar.gz"), "SKILL.md\nrun.sh");
    world
        .write("../src/pots/.env", "KEY=dummy")
        .hive(&["pack", "../src/pots"])
        .expect(1, "looks like a secret");
}

#[test]
fn a_policy_can_require_a_trusted_keys_signature() {
    let world = signed();
    world.offer("src", "tiles", "1.0.0").write(
        "../home/hive.yaml",
        "admission: { trusted_keys: [../key.pub], require_signature: true }",
    );
    world.hive(&["publish", "../src", "--to", "../site"]).expect(0, "published");
    world
        .hive(&["add", "../site"])
        .expect(1, "installed  pots@1.0.0, signed by")
        .expect(1, "held       tiles");
    world.hive(&["verify", ".agents/skills/pots"]).expect(0, "is signed by");
    world.hive(&["keygen", "../new/folder/key"]).expect(0, "key.pub");
    world.hive(&["keygen", "../other"]).expect(0, "");
    world.hive(&["verify", "../src/pots", "--key", "../other.pub"]).expect(1, "no trusted key");
    world
        .write("../src/pots/extra", "")
        .hive(&["verify", "../src/pots"])
        .expect(1, "`extra` was added");
    world.hive(&["sign", "../src/pots", "--key", "../key"]).expect(0, "skill.oms.sig");
    world.hive(&["publish", "../src/pots", "--to", "../site"]).expect(1, "raise the version");
}

#[test]
#[ignore = "needs model_signing"]
fn hive_and_model_signing_verify_each_other() {
    let world = signed();
    let verify = "model_signing verify key src/pots --signature src/pots/skill.oms.sig --public_key key.pub 2>&1";
    assert_has(world.shell("../", verify), "succeeded");
    world.write("../src/pots/a-b", "changed");
    assert_has(world.shell("../", &format!("! {verify}")), "a-b");

    world.shell(
        "../",
        "model_signing sign key src/pots --signature src/pots/skill.oms.sig --private_key key",
    );
    world.hive(&["verify", "../src/pots", "--key", "../key.pub"]).expect(0, "is signed by");
    world
        .write("../src/pots/a/b", "changed")
        .hive(&["verify", "../src/pots", "--key", "../key.pub"])
        .expect(1, "`a/b` has changed");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs skills, the npm package"]
async fn npx_skills_installs_from_a_published_index() {
    let world = World::new();
    let site = world.release("pots", "1.0.0").release("pots", "1.1.0").site().await;
    world.shell(
        "",
        &format!(
            "DISABLE_TELEMETRY=1 NO_PROXY=127.0.0.1 skills add {} --yes --agent codex </dev/null",
            site.uri()
        ),
    );
    assert_eq!(world.read(".agents/skills/pots/run.sh"), "#!/bin/sh\necho ran 1.1.0\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_broken_signature_is_neither_packed_nor_published() {
    use crate::serving::ADMIN;
    use crate::world::Ran;

    let world = signed();
    world.write("../src/pots/._run.sh", "\0").hive(&["pack", "../src/pots"]).expect(0, "sha256:");
    world.write("../src/pots/run.sh", "edited").shell("../src", "tar czf ../edited.tgz pots");
    let server = world.serve(&[]);
    for args in [
        &["pack", "../src/pots"][..],
        &["publish", "../src", "--to", "../site"],
        &["publish", "../edited.tgz", "--to", &server.url(), "--approve"],
    ] {
        let ran = Ran::from(world.command(args).env("HIVE_TOKEN", ADMIN));
        ran.expect(1, "`run.sh` has changed").expect(1, "hive sign");
    }
    let archive = std::fs::read(world.path("../edited.tgz")).unwrap();
    let upload = server.open(ADMIN, "POST /registry/skills?approve=true", "", &archive);
    assert_has(std::io::read_to_string(upload).unwrap(), "signature is broken");
    assert!(!world.path("../site/.well-known").exists());
}

#[test]
fn tests_and_secrets_stay_out_of_a_package() {
    let world = World::new();
    let packed = || {
        world.hive(&["pack", "../src/pots", "-o", "a.tgz"]).expect(0, "sha256:");
        world.shell("", "tar tzf a.tgz")
    };
    world.offer("src", "pots", "1.0.0").write("../src/pots/evals/evals.json", "{}");
    world.write("../src/pots/.env.example", "KEY=");
    assert_eq!(packed(), ".env.example\nSKILL.md\nrun.sh");
    world.hive(&["keygen", "../key"]);
    world.hive(&["sign", "../src/pots", "--key", "../key"]).expect(0, "skill.oms.sig");
    assert_has(packed(), "evals/evals.json");
    world.hive(&["verify", "a.tgz", "--key", "../key.pub"]).expect(0, "is signed by");
    world.write("../src/pots/.env.local", "KEY=dummy");
    world.hive(&["pack", "../src/pots"]).expect(1, "`.env.local` looks like a secret");
}
