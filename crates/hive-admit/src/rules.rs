//! Hive's own rules, and the trait for a host's.

mod characters;
mod instructions;
mod manifest;
mod pattern_rule;

use std::collections::HashMap;

use hive_core::text::{decode_lossy, one_line, shorten};

pub use self::pattern_rule::PatternRule;
use crate::code::{self, Language};
use crate::finding::UNSCANNED;
use crate::{Bundle, File, Finding, Risk};

pub(crate) const DANGEROUS_CALL: &str = "dangerous-call";
pub(crate) const EXFILTRATION: &str = "exfiltration";
pub(crate) const SELF_EXEMPTION: &str = "self-exemption";
pub(crate) const WRITES_OUTSIDE: &str = "writes-outside";
const API_VERSION: &str = "api-version";
const BIDIRECTIONAL: &str = "bidirectional-controls";
const INSTRUCTIONS: &str = "instructions";
const INVISIBLE: &str = "invisible-characters";
const MANIFEST: &str = "manifest";
const OPAQUE_CODE: &str = "opaque-code";

/// Of one rule and weight in one file. More would only bury the others.
const MAX_ALIKE: usize = 20;

/// A host's own check of skills.
pub trait Rule: Send + Sync {
    /// Its name.
    fn name(&self) -> &str;

    /// What it finds in one skill.
    fn check(&self, bundle: &Bundle) -> Vec<Finding>;

    /// Text that changes whenever the same files would give other findings. Without it, no scan's
    /// result is kept on disk.
    fn version(&self) -> Option<&str> {
        None
    }
}

/// One file's text.
pub(crate) struct Text<'a> {
    pub(crate) path: &'a str,
    pub(crate) content: &'a str,
    line_starts: Vec<usize>,
}

impl<'a> Text<'a> {
    pub(crate) fn new(path: &'a str, text: &'a str) -> Self {
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|it| it.0 + 1));
        Self { path, content: text, line_starts: line_starts.collect() }
    }

    pub(crate) fn finding(
        &self,
        rule: &str,
        risk: Risk,
        at: usize,
        message: impl Into<String>,
    ) -> Finding {
        Finding::new(rule, risk, self.path, self.line_number(at), message)
    }

    fn line_number(&self, at: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= at)
    }

    /// The start and the text of a line, or nothing for a line that is not there.
    fn line(&self, number: usize) -> (usize, &'a str) {
        let start =
            |number: usize| self.line_starts.get(number).copied().unwrap_or(self.content.len());
        let (from, to) = (start(number.wrapping_sub(1)), start(number));
        (from, self.content.get(from..to).unwrap_or_default())
    }

    /// Whether a model is given it unasked.
    fn is_skill_md(&self) -> bool {
        self.path.eq_ignore_ascii_case("SKILL.md")
    }
}

pub(crate) fn check(bundle: &Bundle) -> Vec<Finding> {
    let (declared, mut findings) = manifest::check(bundle);
    let writable = declared.and_then(|it| it.permissions).map(|it| it.write).unwrap_or_default();
    let mut analysis = code::Analysis::new(&writable);
    for (path, target) in bundle.escaping_links() {
        let message = format!("links to `{}`, outside the skill", shorten(target, 200));
        findings.push(Finding::new(WRITES_OUTSIDE, Risk::High, path, 1, message));
    }
    for (path, file) in bundle.files() {
        findings.extend(characters::check_name(path));
        let Some(bytes) = bundle.read(path) else { continue };
        let is_prose = has_extension(path, &["md", "mdx", "markdown", "txt"]);
        let instructs = is_prose || path.eq_ignore_ascii_case("skill.json");
        // A link's name can make code or instructions of a file that was read as data.
        if matches!(file, File::Link(_)) && Language::of(path, "").is_none() && !instructs {
            continue;
        }
        if is_compiled(path, bytes) {
            findings.push(Finding::new(
                OPAQUE_CODE,
                Risk::Medium,
                path,
                1,
                "is compiled, so no rule can read it",
            ));
            continue;
        }
        let (text, is_clean) = decode_lossy(bytes);
        let (file, language) = (Text::new(path, &text), Language::of(path, &text));
        if language.is_some() && !is_clean {
            findings.push(file.finding(
                OPAQUE_CODE,
                Risk::Medium,
                0,
                "is not UTF-8 text, so it may run otherwise than it reads",
            ));
        }
        if language.is_some() || is_prose || is_clean {
            characters::check(&file, language.is_some(), &mut findings);
        }
        match language {
            Some(language) => analysis.check(&file, language, &mut findings),
            None if instructs => instructions::check(&file, &mut findings),
            None => {}
        }
    }
    findings.extend(analysis.finish());
    findings
}

/// In order, without repeats, and each with the text of its line.
pub(crate) fn tidy(mut findings: Vec<Finding>, bundle: &Bundle) -> Vec<Finding> {
    findings.sort();
    findings.dedup();
    let mut alike = HashMap::new();
    findings.retain(|it| {
        let count = alike.entry((it.file.clone(), it.rule.clone(), it.weight())).or_insert(0);
        *count += 1;
        *count <= MAX_ALIKE
    });
    for of_file in findings.chunk_by_mut(|a, b| a.file == b.file) {
        let (text, _) = decode_lossy(bundle.read(&of_file[0].file).unwrap_or_default());
        let text = Text::new("", &text);
        for finding in
            of_file.iter_mut().filter(|it| ![OPAQUE_CODE, UNSCANNED].contains(&&*it.rule))
        {
            finding.excerpt = one_line(&shorten(text.line(finding.line).1.trim(), 160));
        }
    }
    findings
}

pub(crate) fn summary(rule: &str) -> &str {
    match rule {
        API_VERSION => "A manifest version that this Hive does not support",
        BIDIRECTIONAL => "Text that reads otherwise than it runs",
        DANGEROUS_CALL => "Runs or deserialises data from outside, or a hidden payload",
        EXFILTRATION => "Credentials or the whole environment meet the network",
        INSTRUCTIONS => "Commands that run unasked, or text that turns a model against its user",
        INVISIBLE => "Characters that a reader cannot see",
        MANIFEST => "Missing or contradictory metadata, or permissions that are too wide",
        OPAQUE_CODE => "Code that no rule can read",
        SELF_EXEMPTION => "Tells a security scanner to look away",
        UNSCANNED => "A scan that did not finish",
        WRITES_OUTSIDE => "Reaches beyond the work folder and the declared permissions",
        own => own,
    }
}

pub(crate) fn has_extension(path: &str, extensions: &[&str]) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, own)| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

fn is_compiled(path: &str, bytes: &[u8]) -> bool {
    const SIGNS: [&[u8]; 5] =
        [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ\x90\0", b"\0asm"];
    SIGNS.iter().any(|sign| bytes.starts_with(sign))
        || has_extension(path, &["pyc", "pyd", "pyz", "exe", "dll", "jar"])
}
