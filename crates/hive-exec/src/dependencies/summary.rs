//! What a skill needs, for a person who is about to use it.

use std::collections::BTreeSet;

use hive_core::{ActiveSkill, Result};
use serde::Serialize;

use super::Needs;
use super::inferred::{self, Inferred};
use super::mentions::python_name;
use crate::pattern::pattern;
use crate::toolchain::Toolchain;
use crate::{Executor, Runtime, paths};

/// Common programs, each with the Debian package that has it.
const PROGRAMS: &str = "\
    soffice=libreoffice libreoffice=libreoffice pdftoppm=poppler-utils pdftotext=poppler-utils \
    pdfimages=poppler-utils qpdf=qpdf pdftk=pdftk-java pandoc=pandoc tesseract=tesseract-ocr ffmpeg=ffmpeg \
    ffprobe=ffmpeg mogrify=imagemagick inkscape=inkscape pdflatex=texlive xelatex=texlive-xetex jq=jq \
    git=git gh=gh curl=curl wget=wget unzip=unzip sqlite3=sqlite3 gcc=gcc java=default-jre Rscript=r-base";
/// Python packages that start a program.
const STARTED: [(&str, &str); 3] = [
    ("playwright", "chromium=chromium"),
    ("pdf2image", "pdftoppm=poppler-utils"),
    ("pytesseract", "tesseract=tesseract-ocr"),
];

/// What a skill declares, tells its reader to install, or is known to import. A job gets those that its code uses.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SkillNeeds {
    /// Python requirements.
    pub python: BTreeSet<String>,
    /// npm packages.
    pub npm: BTreeSet<String>,
    /// The programs that it names and that scripts would not find, which Hive does not install.
    pub missing_programs: BTreeSet<String>,
    /// The Debian packages that have those.
    pub debian_packages: BTreeSet<String>,
}

impl Executor {
    /// What a skill needs. It only reads the skill's files.
    pub async fn needs(&self, skill: ActiveSkill) -> Result<SkillNeeds> {
        let mut missing_runtimes = Vec::new();
        for runtime in crate::preflight::runtimes(&skill) {
            if self.interpreter(runtime).await.is_err() {
                missing_runtimes.push(runtime);
            }
        }
        let toolchain = self.machine.toolchain.clone();
        toolchain.image().await?;
        let mut needs = hive_io::blocking(move || SkillNeeds::of(&skill, &toolchain)).await?;
        needs.missing_programs.extend(missing_runtimes.iter().map(Runtime::to_string));
        Ok(needs)
    }
}

impl SkillNeeds {
    /// It blocks.
    fn of(skill: &ActiveSkill, toolchain: &Toolchain) -> Result<Self> {
        let folder = paths::real_folder(skill)?;
        let declared = Needs::declared_by(skill, &folder)?;
        let mut vouched = Inferred::of_skill(skill, &folder);
        vouched
            .python
            .retain(|name, _| !declared.python.iter().any(|line| python_name(line) == *name));
        let mut needs = Self {
            python: declared.python.into_iter().chain(vouched.python.into_values()).collect(),
            npm: declared.npm.into_keys().chain(vouched.npm.into_keys()).collect(),
            ..Self::default()
        };

        // In a command, a program's name starts a line, a span of code, a string or a pipe's next part.
        let command = pattern!(r#"(?:^\s*|[`"']|[|&] )([\w-]+)(?:[`"']| [\w"'$<./-])"#);
        let mut words = BTreeSet::new();
        for text in inferred::texts(skill, &folder) {
            words.extend(
                text.lines()
                    .flat_map(|line| command.captures_iter(line))
                    .map(|found| found[1].to_owned()),
            );
        }
        let named = PROGRAMS
            .split(' ')
            .filter(|entry| entry.split('=').next().is_some_and(|name| words.contains(name)));
        let is_needed = |package: &str| {
            needs.python.iter().chain(&needs.npm).any(|line| python_name(line) == package)
        };
        let started: Vec<_> = STARTED
            .iter()
            .filter(|(package, _)| is_needed(package))
            .map(|(_, entry)| *entry)
            .collect();
        for (program, package) in named.chain(started).filter_map(|entry| entry.split_once('=')) {
            if toolchain.system_program(program).is_none() {
                needs.missing_programs.insert(program.into());
                needs.debian_packages.insert(package.into());
            }
        }
        Ok(needs)
    }
}
