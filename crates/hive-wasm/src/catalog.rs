use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use hive_core::{
    ActiveSkill, Catalog, Diagnostic, Document, Index, Match, Matcher, Parser, Skill, SkillFiles,
    SkillName, State,
};
use hive_parse::StandardParser;
use hive_route::{Bm25, Exclusions, Overview};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `folder` and `files`")]
pub(crate) struct SkillFolder {
    folder: PathBuf,
    files: BTreeMap<String, String>,
}

impl SkillFolder {
    /// The files that the parser reads.
    pub(crate) fn descriptions(&self) -> SkillFiles {
        let mut files = SkillFiles::new(&self.folder);
        for wanted in StandardParser.files() {
            if let Some((name, text)) =
                self.files.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))
            {
                files = files.with(name, text.as_bytes());
            }
        }
        files
    }

    /// The others that are not hidden, in the order of a walk.
    fn resources(&self) -> Vec<String> {
        let mut names: Vec<String> = self.files.keys().cloned().collect();
        names.retain(|name| {
            !name.split('/').any(|part| part.starts_with('.'))
                && !StandardParser.files().iter().any(|read| name.eq_ignore_ascii_case(read))
        });
        names.sort_by(|a, b| a.split('/').cmp(b.split('/')));
        names
    }
}

pub(crate) struct IndexedSkills {
    pub(crate) catalog: Catalog,
    /// Each skill's body and files.
    contents: BTreeMap<SkillName, (String, Vec<String>)>,
    /// In the index's order.
    routable: Vec<Arc<Skill>>,
    index: Box<dyn Index>,
}

impl IndexedSkills {
    /// Of two skills with one name, the first is used.
    pub(crate) fn new(folders: &[SkillFolder]) -> Self {
        let (mut skills, mut diagnostics, mut contents) = (Vec::new(), Vec::new(), BTreeMap::new());
        for folder in folders {
            let files = folder.descriptions();
            let (parsed, faults) = StandardParser.parse(&files);
            diagnostics.extend(faults);
            let Some(parsed) = parsed else { continue };
            let mut skill = Skill::new(parsed.manifest, files.main_path(), "");
            if contents.contains_key(skill.name()) {
                diagnostics
                    .push(Diagnostic::warning(skill.path(), "an earlier skill has this name"));
                continue;
            }
            if let Some(workspace) = skill.manifest().settings.workspace.clone() {
                skill = skill.with_state(State::Unavailable(format!(
                    "it belongs to the workspace `{workspace}`"
                )));
            }
            contents.insert(skill.name().clone(), (parsed.body, folder.resources()));
            skills.push(skill);
        }
        let catalog = Catalog::new(skills, diagnostics);
        let routable: Vec<_> =
            catalog.skills().filter(|skill| skill.manifest().model_invocable).cloned().collect();
        let mut documents =
            routable.iter().map(|skill| Document::new(skill.manifest(), &contents[skill.name()].0));
        let index = Bm25.index(&mut documents);
        Self { catalog, contents, routable, index }
    }

    pub(crate) fn open(&self, skill: &Arc<Skill>) -> ActiveSkill {
        let (body, files) = &self.contents[skill.name()];
        ActiveSkill::new(Arc::clone(skill), body.as_str()).with_files(files.clone())
    }

    pub(crate) fn overview(&self) -> Overview {
        Overview::new(&self.routable)
    }

    pub(crate) fn search(&self, query: &str, limit: usize) -> Vec<Match> {
        let (exclusions, query) = Exclusions::split(query);
        let hits = self.index.rank(&query, limit).into_iter();
        let mut matches =
            hits.map(|hit| Match::new(Arc::clone(&self.routable[hit.document]), hit)).collect();
        exclusions.apply(&mut matches);
        matches
    }

    pub(crate) fn explained(&self, query: &str, limit: usize) -> Vec<Value> {
        let (_, wanted) = Exclusions::split(query);
        let explain = |Match { skill, score, confidence, .. }| {
            let document = self.routable.partition_point(|other| other.name() < skill.name());
            let explanation = self.index.explain(&wanted, document);
            json!({
                "name": skill.name(),
                "score": score,
                "confidence": confidence,
                "reasons": explanation.reasons,
                "missing": explanation.missing,
            })
        };
        self.search(query, limit).into_iter().map(explain).collect()
    }
}
