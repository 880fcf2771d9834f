//! Ranks one snapshot's skills.

use std::sync::Arc;

use hive_core::{Events, Explanation, Match, Result, Skill};
use hive_route::{Meanings, Vector};

use crate::blocking;
use crate::vectors::Vectors;
use crate::words::Words;

pub(crate) struct Router {
    /// In the index's order, which is that of their names.
    skills: Vec<Arc<Skill>>,
    words: Arc<Words>,
    meanings: Option<(Arc<Vectors>, Meanings)>,
}

impl Router {
    pub(crate) async fn new(
        skills: Vec<Arc<Skill>>,
        words: Arc<Words>,
        vectors: Option<Arc<Vectors>>,
        events: &Events,
    ) -> Result<Self> {
        let Some(vectors) = vectors else { return Ok(Self { skills, words, meanings: None }) };
        let manifests = || skills.iter().map(|skill| skill.manifest());
        let embedded = vectors.of_skills(&Meanings::texts(manifests()), events).await?;
        let meanings = Meanings::new(manifests(), embedded).ok_or_else(|| vectors.mismatch())?;
        Ok(Self { skills, words, meanings: Some((vectors, meanings)) })
    }

    pub(crate) async fn search(self: Arc<Self>, query: &str, limit: usize) -> Result<Vec<Match>> {
        let (vector, query) = (self.embed(query).await?, query.to_owned());
        Ok(blocking(move || {
            let index = &*self.words.index;
            let hits = match (&self.meanings, &vector) {
                (Some((_, meanings)), Some(vector)) => meanings.rank(index, &query, vector, limit),
                _ => index.rank(&query, limit),
            };
            let found =
                |hit: hive_core::Hit| Some(Match::new(self.skills.get(hit.document)?.clone(), hit));
            hits.into_iter().filter_map(found).collect()
        })
        .await)
    }

    /// `None` for a skill that routing may not pick.
    pub(crate) async fn explain(
        self: Arc<Self>,
        query: &str,
        name: &str,
    ) -> Result<Option<Explanation>> {
        let Ok(document) = self.skills.binary_search_by(|it| it.name().as_str().cmp(name)) else {
            return Ok(None);
        };
        let (vector, query) = (self.embed(query).await?, query.to_owned());
        Ok(blocking(move || {
            let (index, manifest) = (&*self.words.index, self.skills[document].manifest());
            Some(match (&self.meanings, &vector) {
                (Some((_, meanings)), Some(vector)) => {
                    meanings.explain(index, &query, vector, document, manifest)
                }
                _ => index.explain(&query, document),
            })
        })
        .await)
    }

    async fn embed(&self, query: &str) -> Result<Option<Vector>> {
        let (Some((vectors, meanings)), Some(text)) = (&self.meanings, Meanings::query_text(query))
        else {
            return Ok(None);
        };
        let vector = vectors.of_query(text).await?;
        if meanings.accepts(&vector) { Ok(Some(vector)) } else { Err(vectors.mismatch()) }
    }
}
