//! A temporary home and project for one test.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use hive_facade::models::{Reply, ScriptedModel};
use hive_facade::scripts::{Level, Scripts};
use hive_facade::{Builder, Hive, Outcome};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) struct World {
    root: PathBuf,
    _guard: TempDir,
}

/// What the program did.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// The two ways in which `strict` is enforced.
#[cfg(target_os = "linux")]
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Namespaces,
    LandlockAlone,
}

#[cfg(target_os = "linux")]
impl Mode {
    pub(crate) const BOTH: [Self; 2] = [Self::Namespaces, Self::LandlockAlone];

    pub(crate) fn start(self, program: &std::ffi::OsStr) -> Command {
        if self == Self::Namespaces {
            return Command::new(program);
        }
        let mut python = Command::new("python3");
        python.args(["-Ic", include_str!("attempts/no_namespaces.py")]).arg(program);
        python
    }
}

impl World {
    pub(crate) fn new() -> Self {
        let guard = tempfile::tempdir().unwrap();
        let root = guard.path().canonicalize().unwrap().join("project");
        fs::create_dir_all(root.join("skills")).unwrap();
        let world = Self { root, _guard: guard };
        if cfg!(windows) {
            world.write("../home/hive.yaml", "scripts: {level: basic}");
        }
        world
    }

    /// A path from the project's folder. The user's home is `../user`, and Hive's is `../home`.
    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        match relative.strip_prefix("../") {
            Some(beside) => self.root.with_file_name(beside),
            None => self.root.join(relative),
        }
    }

    pub(crate) fn shown(&self, relative: &str) -> String {
        self.path(relative).display().to_string()
    }

    pub(crate) fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub(crate) fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    #[cfg(unix)]
    pub(crate) fn link(&self, relative: &str, target: &str) -> &Self {
        std::os::unix::fs::symlink(target, self.path(relative)).unwrap();
        self
    }

    /// A skill in `skills/`, whose body is `BODY-OF-` and its name. More fields may follow the description.
    pub(crate) fn skill(&self, name: &str, description: &str) -> &Self {
        let text = format!("---\nname: {name}\ndescription: {description}\n---\nBODY-OF-{name}.\n");
        self.write(&format!("skills/{name}/SKILL.md"), text)
    }

    /// The skill `demo`, with this file in it.
    pub(crate) fn script(&self, name: &str, text: &str) -> &Self {
        if !self.path("skills/demo/SKILL.md").exists() {
            self.skill("demo", "Demonstrates.");
        }
        self.write(&format!("skills/demo/{name}"), text)
    }

    /// The program, with none of this process's variables but the PATH and those for coverage, Podman and Windows.
    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hive-under-test"));
        command
            .args(args)
            .current_dir(&self.root)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.path("../user")).env("HIVE_HOME", self.path("../home"));
        // A Bedrock model with no key would otherwise ask this machine's metadata service for one.
        command.env("AWS_EC2_METADATA_DISABLED", "true");
        for name in ["LLVM_PROFILE_FILE", "CONTAINERS_CONF", "SYSTEMROOT", "PATHEXT", "TEMP"] {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
        command
    }

    /// The program as it is, or on a machine that forbids namespaces.
    #[cfg(target_os = "linux")]
    pub(crate) fn command_in(&self, mode: Mode, args: &[&str]) -> Command {
        let plain = self.command(args);
        let mut command = mode.start(plain.get_program());
        let variables = plain.get_envs().filter_map(|(name, value)| Some((name, value?)));
        command.args(args).current_dir(&self.root).env_clear().envs(variables);
        command
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn hive_in(&self, mode: Mode, args: &[&str]) -> Ran {
        Ran::from(&mut self.command_in(mode, args))
    }

    pub(crate) fn hive(&self, args: &[&str]) -> Ran {
        Ran::from(&mut self.command(args))
    }

    /// The program, with the variables by which this machine reaches its package index.
    pub(crate) fn online_command(&self, args: &[&str]) -> Command {
        let is_for_index = |name: &str| {
            ["SSL_", "UV_", "PIP_", "PROXY"].iter().any(|it| name.to_uppercase().contains(it))
        };
        let mut command = self.command(args);
        command.envs(std::env::vars().filter(|(name, _)| is_for_index(name)));
        command
    }

    pub(crate) fn online(&self, args: &[&str]) -> Ran {
        Ran::from(&mut self.online_command(args))
    }

    /// A folder for the PATH that holds only these of this machine's programs.
    #[cfg(unix)]
    pub(crate) fn path_with(&self, programs: &[&str]) -> String {
        let folder = format!("../bin-{}", programs.join("-"));
        fs::create_dir_all(self.path(&folder)).unwrap();
        for program in programs {
            let path = std::env::var_os("PATH").unwrap();
            let mut places = std::env::split_paths(&path)
                .filter(|it| !it.ends_with("shims"))
                .map(|it| it.join(program));
            let found = places
                .find(|it| it.is_file())
                .unwrap_or_else(|| panic!("no {program} on the PATH"));
            std::os::unix::fs::symlink(found, self.path(&folder).join(program)).ok();
        }
        self.shown(&folder)
    }

    /// How many processes have a path of this world in their command line.
    #[cfg(target_os = "linux")]
    pub(crate) fn processes(&self) -> usize {
        self.processes_in("")
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn processes_in(&self, folder: &str) -> usize {
        let lines = fs::read_dir("/proc")
            .unwrap()
            .filter_map(|it| fs::read_to_string(it.ok()?.path().join("cmdline")).ok());
        lines.filter(|line| line.contains(&self.shown(folder))).count()
    }

    /// The JSON document of a command, whatever its exit status.
    pub(crate) fn json(&self, args: &[&str]) -> Value {
        self.hive(&[&args[..1], &["--json"], &args[1..]].concat()).json()
    }

    /// The library on `skills/`, with scripts on wherever the tests run.
    pub(crate) fn builder(&self) -> Builder {
        let level = if cfg!(target_os = "linux") { Level::Strict } else { Level::Basic };
        Hive::builder()
            .home(self.path("../home"))
            .skills(self.path("skills"))
            .scripts(Scripts::on().level(level))
    }

    /// Runs a message with a model that gives these replies and then says "Done".
    pub(crate) async fn converse(
        &self,
        message: &str,
        replies: impl IntoIterator<Item = Reply>,
    ) -> (Outcome, ScriptedModel) {
        let model = ScriptedModel::new(replies.into_iter().chain([Reply::say("Done")]));
        let hive = self.builder().custom_model("default", model.clone()).build().await.unwrap();
        (hive.run(message).await.unwrap(), model)
    }
}

impl From<&mut Command> for Ran {
    fn from(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:#?}"))
    }

    /// Checks the exit status, and that this was printed on either stream.
    #[track_caller]
    pub(crate) fn expect(&self, code: i32, text: &str) -> &Self {
        let printed = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(self.code == code && printed, "expected {code} and {text:?}: {self:#?}");
        self
    }
}

/// One field of each object in a list.
pub(crate) fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

#[track_caller]
pub(crate) fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "no {part:?} in {:?}", text.as_ref());
}

/// Waits for something that another process does.
#[track_caller]
pub(crate) fn eventually(mut has_happened: impl FnMut() -> bool) {
    let tries = (0..2000).map(|_| std::thread::sleep(std::time::Duration::from_millis(10)));
    assert!(has_happened() || tries.into_iter().any(|()| has_happened()));
}
