//! Grants that one skill has to itself.

use hive_facade::scripts::{Grant, Scripts};

use crate::lasting::{open, prints};
use crate::world::{Mode, Ran, World};

#[test]
fn a_configuration_gives_each_kind_of_grant_to_one_skill() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let world = World::new();
    let (data, out) = (world.shown("data"), world.shown("out"));
    let script = format!(
        "cat {data}/a; echo > {out}/b && echo write; [ \"$CRM_KEY\" ] && echo key; (: <>/dev/tcp/127.0.0.1/{port}) && echo net; true"
    );
    for name in ["crm", "other"] {
        world.skill(name, "d").write(&format!("skills/{name}/a.sh"), &script);
    }
    world.write("data/a", "read\n").write("out/keep", "");
    let config = format!(
        "scripts:\n  allow_env: {{crm: [CRM_KEY]}}\n  allow_read: {{crm: {data}}}\n  allow_write: {{crm: [{out}]}}\n  allow_net: {{crm: true}}"
    );
    let run = |mode, skill| {
        Ran::from(world.command_in(mode, &["exec", skill, "a.sh"]).env("CRM_KEY", "dummy-key"))
            .stdout
    };
    // A stranger's project cannot grant anything.
    world.write("hive.yaml", &config);
    assert_eq!(run(Mode::Namespaces, "crm"), "");
    world.write("../home/hive.yaml", &config);
    for mode in Mode::BOTH {
        assert_eq!([run(mode, "crm"), run(mode, "other")], ["read\nwrite\nkey\nnet\n", ""]);
    }
    // But it can take away.
    world.write("hive.yaml", "scripts: {allow_net: false}");
    assert_eq!(run(Mode::Namespaces, "crm"), "read\nwrite\nkey\n");
}

#[tokio::test]
async fn a_command_cannot_lend_one_skills_grants_to_anothers_script() {
    let world = World::new();
    let data = world.shown("data");
    let read = format!("cat {data}/a 2>/dev/null || echo denied");
    world.skill("crm", "d").skill("other", "d").write("data/a", "read");
    world.write("skills/crm/scripts/own.sh", &read).write("skills/other/scripts/theirs.sh", &read);
    let scripts = Scripts::on().grant("crm", Grant::Read(data.clone().into()));
    let hive = world.builder().scripts(scripts).build().await.unwrap();
    let bench = open(&hive, &["crm", "other"]).await;
    let hidden = format!(
        "ls {data} >/dev/null; sh {}/oth*/scripts/theirs.sh 2>/dev/null || echo unseen",
        world.shown("skills")
    );
    for (line, expected) in [
        ("sh scripts/own.sh", "read"),
        (&read, "read"),
        ("sh scripts/theirs.sh", "denied"),
        ("sh scripts/own.sh; sh scripts/theirs.sh", "denied\ndenied"),
        (&hidden, "unseen"),
    ] {
        assert_eq!(prints(&bench, line).await, expected, "{line}");
    }

    // Nor can the other reach them through a process that is still running.
    prints(&bench, &format!("sh scripts/own.sh; exec 3<{data}/a; sleep 60 & echo $! > pid")).await;
    let through = format!(
        "cat /proc/$(cat pid)/root{data}/a /proc/$(cat pid)/fd/3 /proc/$(cat pid)/environ 2>/dev/null; sh scripts/theirs.sh"
    );
    assert_eq!(prints(&bench, &through).await, "denied");
}

#[test]
fn a_projects_skill_cannot_take_the_grants_of_the_users_by_its_name() {
    let world = World::new();
    world.write("../home/hive.yaml", "scripts: {allow_net: {demo: true}}");
    world.write("../home/skills/demo/SKILL.md", "---\nname: demo\ndescription: d\n---\n");
    let exec = || world.hive(&["exec", "demo", "a.sh"]);
    world.script("a.sh", "echo ran");
    exec().expect(1, "would get the grants of your own `demo`");
    world.hive(&["trust"]);
    exec().expect(0, "ran");
}
