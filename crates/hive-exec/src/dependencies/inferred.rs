//! The packages that a skill needs without declaring them.
//!
//! A skill *vouches* for those that its text tells the reader to install, and for the well-known
//! ones that its scripts and examples import. Of these, a job gets the ones that its code uses.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use hive_core::ActiveSkill;
use parking_lot::Mutex;

use super::mentions::{npm_imports, npm_installs, pip_installs, python_imports, python_name};
use super::needs::start_of;
use super::{declared, well_known};
use crate::{Runtime, paths};

/// The most files that are read of a skill, or of a job's code.
const MAX_FILES: usize = 300;
/// The first imports the second only when it comes to need it.
const COMPANIONS: &[(&str, &str)] = &[
    ("pandas", "openpyxl"),
    ("pandas", "tabulate"),
    ("beautifulsoup4", "lxml"),
    ("imageio", "pillow"),
];

#[derive(Debug, Clone, Default)]
pub(crate) struct Inferred {
    /// Each requirement, by its name.
    pub(crate) python: BTreeMap<String, String>,
    /// Each range, by its package.
    pub(crate) npm: BTreeMap<String, String>,
}

impl Inferred {
    /// The packages that a text installs, or tells its reader to.
    pub(super) fn installed_by(text: &str) -> Self {
        let mut told = Self::default();
        told.add_installs(text);
        told
    }

    fn add_installs(&mut self, text: &str) {
        for requirement in pip_installs(text) {
            let known = self.python.entry(python_name(requirement)).or_default();
            if !known.contains(['[', '=', '<', '>']) {
                requirement.clone_into(known);
            }
        }
        for (name, range) in npm_installs(text).into_iter().map(declared::npm_package) {
            self.npm.entry(name).or_insert(range);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.python.is_empty() && self.npm.is_empty()
    }

    /// All that a skill vouches for. It blocks.
    pub(super) fn of_skill(skill: &ActiveSkill, folder: &Path) -> Self {
        let mut all = Self::default();
        for text in texts(skill, folder) {
            all.add_installs(&text);
            for package in python_imports(&text).into_iter().filter_map(well_known::python) {
                all.python.entry(python_name(package)).or_insert_with(|| package.into());
            }
            for package in npm_imports(&text).into_iter().filter(|name| well_known::is_npm(name)) {
                all.npm.entry(package.into()).or_insert_with(|| "*".into());
            }
        }
        all
    }

    /// Those of them that some code imports or installs, or that a shell line starts.
    pub(super) fn used_by(mut self, code: &Code, line: &str) -> Self {
        let programs = line.split(['\n', ';', '|', '&', '(']).filter_map(|command| {
            command.split_whitespace().find(|word| !["npx", "uvx", "-y"].contains(word))
        });
        let programs: BTreeSet<&str> = programs.collect();
        let mut python: BTreeSet<String> = pip_installs(&code.text)
            .into_iter()
            .chain(programs.iter().copied())
            .map(python_name)
            .collect();
        for module in &code.python {
            let name = python_name(well_known::python(module).unwrap_or(module));
            // These are only ever looked for among the names that the skill has given.
            python.extend([
                format!("python-{name}"),
                format!("py{name}"),
                format!("{name}-python"),
                name,
            ]);
        }
        for (package, companion) in COMPANIONS {
            if python.contains(*package) {
                python.insert((*companion).into());
            }
        }
        let installed =
            npm_installs(&code.text).into_iter().map(|spec| declared::npm_package(spec).0);
        let npm: BTreeSet<String> = npm_imports(&code.text)
            .into_iter()
            .chain(programs)
            .map(str::to_owned)
            .chain(installed)
            .collect();
        self.python.retain(|name, _| python.contains(name));
        // A project's scripts may start the command of any of them.
        let runs_any =
            ["npm run", "npm test", "npm exec"].iter().any(|command| line.contains(command));
        self.npm.retain(|name, _| runs_any || npm.contains(name));
        self
    }

    pub(crate) fn extend(&mut self, other: Self) {
        self.python.extend(other.python);
        self.npm.extend(other.npm);
    }
}

/// A skill's body, its other pages and its scripts. It blocks.
pub(super) fn texts(skill: &ActiveSkill, folder: &Path) -> impl Iterator<Item = String> {
    let is_text = |file: &&String| {
        Path::new(file).extension().is_some_and(|kind| kind == "md")
            || Runtime::of_extension(Path::new(file)).is_some()
    };
    let files = skill.files().iter().filter(is_text).take(MAX_FILES);
    let others =
        files.filter_map(|file| Some(start_of(&paths::resolve(folder, &[], file, "").ok()?)));
    [skill.body().to_owned()].into_iter().chain(others)
}

/// What is known of each skill in one work folder.
#[derive(Default)]
pub(crate) struct InferredBySkill {
    skills: Mutex<HashMap<PathBuf, Known>>,
    has_failed: AtomicBool,
}

pub(super) struct Known {
    pub(super) vouched: Inferred,
    /// What its jobs have been given of that.
    pub(super) used: Inferred,
}

impl InferredBySkill {
    /// It blocks.
    pub(super) fn with_skill<T>(
        &self,
        skill: &ActiveSkill,
        folder: &Path,
        work: impl FnOnce(&mut Known) -> T,
    ) -> T {
        let new =
            || Known { vouched: Inferred::of_skill(skill, folder), used: Inferred::default() };
        work(self.skills.lock().entry(folder.into()).or_insert_with(new))
    }

    /// Keeps a package that cannot be installed from holding back the later jobs' others.
    /// Unless the failure was surely its own, a job that uses it tries again.
    pub(super) fn give_up(&self, name: &str, is_sure: bool) {
        self.has_failed.store(true, Ordering::Relaxed);
        for known in self.skills.lock().values_mut() {
            for packages in
                [Some(&mut known.used), is_sure.then_some(&mut known.vouched)].into_iter().flatten()
            {
                packages.python.remove(name);
                packages.npm.remove(name);
            }
        }
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }
}

/// What a job will run, as far as reading can tell.
pub(crate) struct Code {
    pub(crate) text: String,
    /// The Python modules that it imports from elsewhere.
    python: BTreeSet<String>,
}

impl Code {
    /// A line or a script, the scripts that it names, and the modules that those import from `folders`. It blocks.
    pub(crate) fn read(line: &str, mut files: Vec<PathBuf>, folders: &[&Path]) -> Self {
        let mut code = Self { text: String::new(), python: BTreeSet::new() };
        code.add(line, None, folders, &mut files);
        let mut next = 0;
        while let Some(file) = files.get(next).filter(|_| next < MAX_FILES).cloned() {
            code.add(&start_of(&file), file.parent(), folders, &mut files);
            next += 1;
        }
        code
    }

    fn add(
        &mut self,
        text: &str,
        beside: Option<&Path>,
        folders: &[&Path],
        files: &mut Vec<PathBuf>,
    ) {
        // A script may have left a link to any file, or a pipe.
        let inside = |path: PathBuf| {
            path.canonicalize()
                .ok()
                .filter(|real| folders.iter().any(|folder| real.starts_with(folder)))
        };
        let find =
            |name: &str| beside.iter().chain(folders).find_map(|folder| inside(folder.join(name)));
        let is_script = |path: &PathBuf| Runtime::of_extension(path).is_some() && path.is_file();
        let mut found = Vec::new();
        for module in python_imports(text) {
            if let Some(file) = find(&format!("{module}.py")) {
                found.push(file);
            } else if let Some(package) =
                find(module).filter(|path| path.is_dir() && well_known::python(module).is_none())
            {
                let entries = walkdir::WalkDir::new(package)
                    .max_depth(3)
                    .into_iter()
                    .flatten()
                    .take(MAX_FILES);
                found.extend(
                    entries
                        .filter(|entry| entry.file_type().is_file())
                        .map(walkdir::DirEntry::into_path),
                );
            } else {
                self.python.insert(module.to_owned());
            }
        }
        let words = text.split(|c: char| c.is_whitespace() || "\"'`;|&()<>=,".contains(c));
        let named =
            words.filter(|word| Runtime::of_extension(Path::new(word)).is_some()).take(MAX_FILES);
        found.extend(named.filter_map(find));
        for file in found.into_iter().filter(is_script) {
            if !files.contains(&file) {
                files.push(file);
            }
        }
        self.text.push_str(text);
        self.text.push('\n');
    }
}
