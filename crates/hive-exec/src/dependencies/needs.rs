//! Gathers what a job needs from its script, its skills' files and the host.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use hive_core::text::{decode, read_at_most};
use hive_core::{ActiveSkill, Admitted, Error, ErrorKind, Result};
use pep440_rs::VersionSpecifiers;

use super::inferred::{Code, Inferred};
use super::locks::{self, Pins};
use super::mentions::python_name;
use super::{Install, declared};
use crate::call::CheckedCall;
use crate::work_folder::OpenFolder;
use crate::{Runtime, Scripts, paths};

const MAX_FILE_BYTES: usize = 1024 * 1024;
const MAX_LOCK_BYTES: usize = 32 * 1024 * 1024;
const MAX_INCLUDE_DEPTH: usize = 4;

#[derive(Default)]
pub(crate) struct Needs {
    pub(crate) python: BTreeSet<String>,
    pub(crate) python_version: Option<VersionSpecifiers>,
    pub(crate) npm: BTreeMap<String, String>,
    /// What its skills need without declaring it. The job runs without these if they cannot be had.
    pub(crate) inferred: Inferred,
    /// All that those skills vouch for, which serves as well if it was installed ahead.
    pub(super) vouched: Inferred,
    /// The versions that lock files give to the packages, and to the packages that those need.
    pub(super) python_pins: Pins,
    pub(super) npm_pins: Pins,
    /// What it may start, besides the system's programs.
    pub(crate) other_runtimes: Vec<Runtime>,
    pub(crate) other_programs: Vec<&'static str>,
    /// What was declared and will not be installed.
    pub(super) left_out: BTreeSet<String>,
    /// Those of them that come from a URL, which only the host's policy keeps out.
    pub(super) from_urls: Vec<String>,
}

impl Needs {
    /// It blocks.
    pub(crate) fn of(checked: &CheckedCall, scripts: &Scripts, work: &OpenFolder) -> Result<Self> {
        let mut needs = Self::default();
        let source =
            checked.script.as_deref().map_or_else(|| checked.call.script.clone(), start_of);
        let runtimes = needs.find_runtimes(&source, checked, scripts);
        let called: Vec<_> = checked
            .skills
            .iter()
            .map(|(skill, folder)| called_scripts(checked, skill, folder, &source))
            .collect();
        let calls_any = called.iter().any(|scripts| !scripts.is_empty());
        // A command that names one skill's script gets no other skill's packages.
        let used = checked
            .skills
            .iter()
            .zip(called)
            .filter(|(_, called)| !calls_any || !called.is_empty());
        for ((skill, folder), called) in used {
            let place =
                called.first().and_then(|it| it.parent()).filter(|it| it.starts_with(folder));
            let files = Files { skill, folder, near: place.unwrap_or(folder) };
            if own_language(skill).is_none() {
                needs.left_out.extend(skill.skill().manifest().dependencies.keys().cloned());
            }
            if runtimes.contains(&Runtime::Python) {
                needs.add_python(&files, &called)?;
            }
            if runtimes.iter().any(|it| matches!(it, Runtime::JavaScript | Runtime::TypeScript)) {
                needs.add_npm(&files)?;
            }
        }
        needs.left_out.extend(needs.python.extract_if(.., |it| declared::has_option(it)));
        if scripts.install < Install::Any {
            let python = needs.python.extract_if(.., |it| !declared::is_from_index(it));
            let npm = needs.npm.extract_if(.., |_, range| !declared::is_from_index(range));
            for package in python.chain(npm.map(|(name, range)| format!("{name}@{range}"))) {
                if declared::is_remote(&package) {
                    needs.from_urls.push(package.clone());
                }
                needs.left_out.insert(package);
            }
        }
        needs.add_hosts(checked, scripts, &runtimes);
        needs.infer(checked, scripts, work);
        Ok(needs)
    }

    /// All that a skill's files declare, for any of its scripts. It blocks.
    pub(super) fn declared_by(skill: &ActiveSkill, folder: &Path) -> Result<Self> {
        let mut needs = Self::default();
        let scripts =
            skill.files().iter().filter(|file| Runtime::of_extension(Path::new(file)).is_some());
        let scripts = scripts.filter_map(|file| paths::in_skill(skill, file).ok());
        for script in [folder.join("SKILL.md")].into_iter().chain(scripts) {
            let files = Files { skill, folder, near: script.parent().unwrap_or(folder) };
            needs.add_python(&files, std::slice::from_ref(&script))?;
            needs.add_npm(&files)?;
        }
        Ok(needs)
    }

    /// What one job was given, the same skill's later ones keep, as they would after `pip install`.
    fn infer(&mut self, checked: &CheckedCall, scripts: &Scripts, work: &OpenFolder) {
        let vouches = |(skill, folder): &(Admitted, PathBuf)| {
            work.scratch.inferred.with_skill(skill, folder, |known| !known.vouched.is_empty())
        };
        // The job's code is read only to choose among those packages.
        if !checked.skills.iter().any(vouches) {
            return;
        }
        let tmp = work.scratch.sandbox.tmp();
        let folders: Vec<&Path> = [&work.path, &tmp]
            .into_iter()
            .chain(checked.skills.iter().map(|(_, folder)| folder))
            .map(PathBuf::as_path)
            .collect();
        let line = if checked.script.is_some() { "" } else { &checked.call.script };
        // A script may be given a command to run.
        let named = [line]
            .into_iter()
            .chain(checked.call.args.iter().map(String::as_str))
            .collect::<Vec<_>>()
            .join("\n");
        let named = named.replace(" /tmp/", &format!(" {}/", tmp.display())) + "\n" + &named;
        let code = Code::read(&named, Vec::from_iter(checked.script.clone()), &folders);
        for (skill, folder) in &checked.skills {
            work.scratch.inferred.with_skill(skill, folder, |known| {
                known.used.extend(known.vouched.clone().used_by(&code, line));
                if checked.call.is_ahead || !known.used.is_empty() {
                    self.vouched.extend(known.vouched.clone());
                    self.inferred.extend(known.used.clone());
                }
            });
        }
        let declared: Vec<String> = self.python.iter().map(|line| python_name(line)).collect();
        let [python, node] = [Runtime::Python, Runtime::JavaScript].map(|runtime| {
            checked.runtime == runtime
                || checked.allows(scripts, runtime) && self.other_runtimes.contains(&runtime)
        });
        // Node finds those that are installed above a script.
        let is_near = |name: &str| {
            let places = ["node_modules", "scripts/node_modules"];
            folders
                .iter()
                .any(|folder| places.iter().any(|place| folder.join(place).join(name).exists()))
        };
        for packages in [&mut self.inferred, &mut self.vouched] {
            packages.python.retain(|name, _| python && !declared.contains(name));
            packages.npm.retain(|name, _| {
                (node || checked.runtime == Runtime::TypeScript)
                    && !self.npm.contains_key(name)
                    && !is_near(name)
            });
        }
    }

    /// Notes what else the job may start, and gives the runtimes whose packages it needs.
    fn find_runtimes(
        &mut self,
        source: &str,
        checked: &CheckedCall,
        scripts: &Scripts,
    ) -> Vec<Runtime> {
        let is_shell = checked.runtime == Runtime::Shell;
        let starts = |programs: &[&str]| starts(source, programs, is_shell);
        let is_started = |runtime: Runtime| match runtime {
            Runtime::Python => starts(&["python", "python3", "pip", "pip3", "uv", "uvx", "pipx"]),
            Runtime::JavaScript => starts(&["node", "npm", "npx"]),
            other => starts(other.names()),
        };
        // Python and node are what shell scripts glue together, also through one another.
        let is_glue =
            |runtime: Runtime| is_shell && matches!(runtime, Runtime::Python | Runtime::JavaScript);
        let others = Runtime::ALL
            .iter()
            .copied()
            .filter(|it| ![checked.runtime, Runtime::Shell].contains(it));
        self.other_runtimes = others
            .filter(|it| (is_glue(*it) || is_started(*it)) && checked.allows(scripts, *it))
            .collect();
        if checked.allows(scripts, Runtime::TypeScript) {
            self.other_programs =
                ["deno", "bun", "tsx"].into_iter().filter(|it| starts(&[it])).collect();
        }

        // A line such as `ls` should not wait for packages.
        let is_used =
            |it: &Runtime| is_started(*it) || is_glue(*it) && starts(&["sh", "bash", "py", "js"]);
        self.other_runtimes.iter().copied().filter(is_used).chain([checked.runtime]).collect()
    }

    /// A script's own PEP 723 block stands in place of the skill's files.
    fn add_python(&mut self, files: &Files<'_>, called: &[PathBuf]) -> Result<()> {
        let mut declarations = Vec::new();
        for script in called.iter().filter(|it| Runtime::of_script(it) == Some(Runtime::Python)) {
            declarations
                .extend(declared::inline(&start_of(script)).map_err(|it| unreadable(script, &it))?);
            self.add_python_lock(files.own(&script.with_added_extension("lock")))?;
        }
        if declarations.is_empty() {
            self.add_python_lock(locks::PYTHON_FILES.iter().find_map(|name| files.nearest(name)))?;
            if let Some(file) = files.nearest("requirements.txt") {
                self.add_requirements(files, &file, MAX_INCLUDE_DEPTH)?;
            } else if let Some(file) = files.nearest("pyproject.toml") {
                declarations
                    .push(declared::pyproject(&read(&file)?).map_err(|it| unreadable(&file, &it))?);
            }
        }
        for declared::Python { dependencies, requires_python } in declarations {
            self.python.extend(dependencies);
            self.python_version =
                self.python_version.take().or_else(|| requires_python?.parse().ok());
        }
        let manifest = files.skill.skill().manifest();
        if own_language(files.skill) == Some(Runtime::Python) {
            self.python.extend(
                manifest
                    .dependencies
                    .iter()
                    .map(|(name, range)| declared::requirement(name, range)),
            );
        }
        Ok(())
    }

    fn add_python_lock(&mut self, file: Option<PathBuf>) -> Result<()> {
        if let Some(file) = file {
            let pins = locks::python(&read_up_to(&file, MAX_LOCK_BYTES)?);
            self.python_pins.extend(pins.map_err(|fault| unreadable(&file, &fault))?);
        }
        Ok(())
    }

    fn add_requirements(
        &mut self,
        files: &Files<'_>,
        file: &Path,
        depth_left: usize,
    ) -> Result<()> {
        for line in declared::requirement_lines(&read(file)?) {
            let included = line.strip_prefix("-r ").or_else(|| line.strip_prefix("--requirement "));
            match included.and_then(|name| files.own(&file.with_file_name(name))) {
                Some(included) if depth_left > 0 => {
                    self.add_requirements(files, &included, depth_left - 1)?;
                }
                _ => drop(self.python.insert(line)),
            }
        }
        Ok(())
    }

    fn add_npm(&mut self, files: &Files<'_>) -> Result<()> {
        // Packages that come with the skill are found where they are.
        if let Some(file) =
            files.nearest("package.json").filter(|it| !it.with_file_name("node_modules").is_dir())
        {
            let mut packages =
                declared::package_json(&read(&file)?).map_err(|it| unreadable(&file, &it))?;
            let beside = |name: &'static str| Some((name, files.own(&file.with_file_name(name))?));
            if let Some((name, lock)) = locks::NPM_FILES.into_iter().find_map(beside) {
                let pins = locks::npm(name, &read_up_to(&lock, MAX_LOCK_BYTES)?);
                let (top, all) = pins.map_err(|fault| unreadable(&lock, &fault))?;
                for (name, range) in
                    packages.iter_mut().filter(|(_, range)| declared::is_from_index(range))
                {
                    *range = top.get(name).unwrap_or(range).clone();
                }
                self.npm_pins.extend(all);
            }
            self.npm.extend(packages);
        }
        let manifest = files.skill.skill().manifest();
        if own_language(files.skill).is_some_and(|it| it != Runtime::Python) {
            self.npm.extend(manifest.dependencies.clone());
        }
        Ok(())
    }

    fn add_hosts(&mut self, checked: &CheckedCall, scripts: &Scripts, runtimes: &[Runtime]) {
        let applies = |skill: &str| skill == "*" || checked.manifests().any(|it| it.name == skill);
        // A package's own command can be any word of a shell line.
        let serves = |wanted: &[Runtime]| {
            checked.runtime == Runtime::Shell || wanted.iter().any(|it| runtimes.contains(it))
        };
        for (_, package) in scripts.packages.iter().filter(|(skill, _)| applies(skill)) {
            match package.strip_prefix("npm:") {
                Some(spec) if serves(&[Runtime::JavaScript, Runtime::TypeScript]) => {
                    self.npm.extend([declared::npm_package(spec)]);
                }
                None if serves(&[Runtime::Python]) => self.python.extend([package.clone()]),
                _ => {}
            }
        }
    }
}

/// A skill's files, seen from one of its scripts.
struct Files<'a> {
    skill: &'a ActiveSkill,
    folder: &'a Path,
    near: &'a Path,
}

impl Files<'_> {
    /// The file of this name beside the script or above it, or else in `scripts/`.
    fn nearest(&self, name: &str) -> Option<PathBuf> {
        let above = self
            .near
            .ancestors()
            .take_while(|it| it.starts_with(self.folder))
            .map(|it| it.join(name));
        above.chain([self.folder.join("scripts").join(name)]).find_map(|it| self.own(&it))
    }

    fn own(&self, path: &Path) -> Option<PathBuf> {
        path.is_file().then(|| paths::in_skill(self.skill, path.to_str()?).ok())?
    }
}

/// The job's script, and the skill's scripts that a shell names.
fn called_scripts(
    checked: &CheckedCall,
    skill: &Admitted,
    folder: &Path,
    source: &str,
) -> Vec<PathBuf> {
    let is_named = |file: &&String| {
        let is_script =
            checked.runtime == Runtime::Shell && Runtime::of_extension(Path::new(file)).is_some();
        is_script && file.rsplit('/').next().is_some_and(|name| source.contains(name))
    };
    // Two skills can have scripts of one name, and then the folder tells them apart.
    let is_in_line = |it: &Admitted| {
        it.skill().folder().to_str().is_some_and(|path| source.contains(&format!("{path}/")))
    };
    let is_another_meant =
        !is_in_line(skill) && checked.skills.iter().any(|(other, _)| is_in_line(other));
    let named = skill.files().iter().filter(is_named).filter(|_| !is_another_meant);
    checked.script.iter().cloned().chain(named.map(|it| folder.join(it))).collect()
}

/// skill.json's `dependencies` are in the language of its entry, its intents or else its scripts.
fn own_language(skill: &ActiveSkill) -> Option<Runtime> {
    let manifest = skill.skill().manifest();
    let intents = manifest.intents.iter().filter_map(|intent| intent.script.as_ref());
    let scripts = manifest.entry.iter().chain(intents).chain(skill.files());
    let mut runtimes = scripts.filter_map(|script| Runtime::of_extension(Path::new(script)));
    runtimes.find(|it| matches!(it, Runtime::Python | Runtime::JavaScript | Runtime::TypeScript))
}

/// Whether the code may start one of these programs. Outside a shell, its name opens a string.
fn starts(source: &str, programs: &[&str], is_shell: bool) -> bool {
    let mut code = source.lines().filter(|line| !line.trim_start().starts_with('#'));
    if is_shell {
        return code.any(|line| {
            line.split(|c: char| !c.is_ascii_alphanumeric()).any(|it| programs.contains(&it))
        });
    }
    let strings = code.flat_map(|line| line.split(['"', '\'', '`']).skip(1).step_by(2));
    strings.filter_map(|text| text.split(' ').next()).any(|word| programs.contains(&word))
}

/// A script is its runtime's to judge, so nothing in it is an error here.
pub(super) fn start_of(script: &Path) -> String {
    let mut bytes = Vec::new();
    std::fs::File::open(script)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64).read_to_end(&mut bytes))
        .ok();
    String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()
}

fn read(file: &Path) -> Result<String> {
    read_up_to(file, MAX_FILE_BYTES)
}

fn read_up_to(file: &Path, max_bytes: usize) -> Result<String> {
    let bytes = std::fs::File::open(file).and_then(|it| read_at_most(it, max_bytes));
    let bytes = bytes.map_err(|cause| unreadable(file, &cause.to_string()))?;
    decode(file, &bytes).map_err(|fault| unreadable(file, &fault.message))
}

fn unreadable(file: &Path, cause: &str) -> Error {
    Error::new(
        ErrorKind::InvalidSkill,
        format!("cannot read the dependencies in {}: {cause}", file.display()),
    )
}
