use super::servers::Server;
use crate::nodes::{Machine, changes_reach_two_nodes};
use crate::serving::ADMIN;
use crate::world::{Ran, World, column};

#[test]
#[ignore = "needs weed"]
fn racing_publishers_lose_no_version_and_one_wins_a_contested_one() {
    let world = World::new();
    let s3 = Server::s3(&world);
    let registries = [(); 2].map(|()| Machine::registry(&s3.variables()));
    let race = |version: &dyn Fn(usize) -> String| -> Vec<i32> {
        let prepare = |number: usize| {
            let folder = format!("src-{number}");
            world
                .offer(&folder, "pots", &version(number))
                .write(&format!("../{folder}/pots/by.md"), number.to_string());
            registries[number % 2].command(&[
                "publish",
                &world.shown(&format!("../{folder}/pots")),
                "--to",
            ])
        };
        let commands: Vec<_> = (0..8).map(prepare).collect();
        let publishers: Vec<_> = commands.into_iter().map(|mut it| it.spawn().unwrap()).collect();
        let outputs = publishers.into_iter().map(|it| it.wait_with_output().unwrap());
        outputs
            .inspect(|output| println!("{}", String::from_utf8_lossy(&output.stderr)))
            .map(|output| output.status.code().unwrap())
            .collect()
    };
    assert_eq!(race(&|number| format!("1.{number}.0")), [0; 8]);
    let codes = race(&|_| "2.0.0".into());
    assert_eq!(codes.iter().filter(|it| **it == 0).count(), 1, "{codes:?}");

    for registry in &registries {
        let index = registry.server.get(ADMIN, "/.well-known/agent-skills/index.json");
        let expected =
            ["2.0.0".into()].into_iter().chain((0..8).rev().map(|it| format!("1.{it}.0")));
        assert_eq!(
            column(&index["skills"][0]["versions"], "version"),
            expected.collect::<Vec<String>>()
        );
    }
    world
        .hive(&["add", &format!("http://{ADMIN}@{}", registries[1].server.address)])
        .expect(0, "pots@2.0.0");
    assert_eq!(codes[world.read(".agents/skills/pots/by.md").parse::<usize>().unwrap()], 0);

    let list = |name, value| {
        Ran::from(world.command(&["token", "list"]).envs(s3.variables()).env(name, value))
    };
    list("AWS_SECRET_ACCESS_KEY", "wrong").expect(1, "it refuses these keys");
    list("HIVE_STORE", "s3://key:secret@hive").expect(2, "set AWS_ACCESS_KEY_ID");
}

#[test]
#[ignore = "needs weed"]
fn changes_reach_two_nodes_through_s3() {
    let world = World::new();
    let mut s3 = Server::s3(&world);
    changes_reach_two_nodes(&s3.variables(), |check| {
        s3.kill();
        check();
        s3.start();
    });
}
