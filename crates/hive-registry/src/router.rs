//! Ranks one snapshot's skills.

use std::sync::{Arc, OnceLock};

use hive_core::{Confidence, Events, Explanation, Hit, Match, Result, Skill};
use hive_io::blocking;
use hive_route::{Overview, Vector, VectorIndex};

use crate::finder::Inventory;
use crate::loader::Loader;
use crate::vectors::Vectors;
use crate::words::LexicalIndex;

/// Up to these sizes, ranking by words takes less time than handing it to another thread.
const QUICK_SKILLS: usize = 20_000;
const QUICK_QUERY_BYTES: usize = 1024;

/// Which of a router's skills a view shows, by their positions in rising order.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Subset {
    Only(Vec<usize>),
    AllBut(Vec<usize>),
}

pub(crate) struct Router {
    /// In the index's order, which is that of their names.
    skills: Vec<Arc<Skill>>,
    words: Arc<LexicalIndex>,
    meanings: Option<(Arc<Vectors>, VectorIndex)>,
    overview: OnceLock<Overview>,
}

impl Router {
    pub(crate) async fn new(
        skills: Vec<Arc<Skill>>,
        words: Arc<LexicalIndex>,
        vectors: Option<Arc<Vectors>>,
        events: &Events,
    ) -> Result<Self> {
        let overview = OnceLock::new();
        let Some(vectors) = vectors else {
            return Ok(Self { skills, words, meanings: None, overview });
        };
        let manifests = || skills.iter().map(|skill| skill.manifest());
        let embedded = vectors.of_skills(&VectorIndex::texts(manifests()), events).await?;
        let meanings = VectorIndex::new(manifests(), embedded).ok_or_else(|| vectors.mismatch())?;
        Ok(Self { skills, words, meanings: Some((vectors, meanings)), overview })
    }

    pub(crate) fn len(&self) -> usize {
        self.skills.len()
    }

    pub(crate) fn overview(&self) -> &Overview {
        self.overview.get_or_init(|| Overview::new(&self.skills))
    }

    /// The positions of those of these skills that it has.
    pub(crate) fn positions<'a>(&self, names: impl Iterator<Item = &'a str>) -> Vec<usize> {
        let mut positions: Vec<usize> = names.filter_map(|name| self.position(name)).collect();
        positions.sort_unstable();
        positions.dedup();
        positions
    }

    /// A match with no score for the skill of this name.
    pub(crate) fn unscored(&self, name: &str) -> Option<Match> {
        let document = self.position(name)?;
        Some(Match::new(
            Arc::clone(&self.skills[document]),
            Hit::new(document, 0.0, Confidence::Faint),
        ))
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.skills.binary_search_by(|skill| skill.name().as_str().cmp(name)).ok()
    }

    /// A router that has never seen the other skills. To filter its matches would not do, since the
    /// rarity of words and the bar for activating come from all that is indexed.
    pub(crate) fn narrowed(&self, subset: &Subset, loader: &Loader, inventory: &Inventory) -> Self {
        let kept: Vec<usize> = match subset {
            Subset::Only(kept) => kept.clone(),
            Subset::AllBut(hidden) => {
                (0..self.len()).filter(|position| hidden.binary_search(position).is_err()).collect()
            }
        };
        let skills = kept.iter().map(|position| &self.skills[*position]);
        let (skills, words) = loader.index_some(inventory, skills, &self.words);
        let meanings = self.meanings.as_ref();
        let meanings = meanings.map(|(vectors, all)| (Arc::clone(vectors), all.only(&kept)));
        Self { skills, words: Arc::new(words), meanings, overview: OnceLock::new() }
    }

    pub(crate) async fn search(self: Arc<Self>, query: &str, limit: usize) -> Result<Vec<Match>> {
        let vector = self.embed(query).await?;
        if vector.is_none() && self.skills.len() <= QUICK_SKILLS && query.len() <= QUICK_QUERY_BYTES
        {
            return Ok(self.rank(query, None, limit));
        }
        let query = query.to_owned();
        Ok(blocking(move || self.rank(&query, vector.as_ref(), limit)).await)
    }

    fn rank(&self, query: &str, vector: Option<&Vector>, limit: usize) -> Vec<Match> {
        let index = &*self.words.index;
        let hits = match (&self.meanings, vector) {
            (Some((_, meanings)), Some(vector)) => meanings.rank(index, query, vector, limit),
            _ => index.rank(query, limit),
        };
        let found = |hit: Hit| Some(Match::new(self.skills.get(hit.document)?.clone(), hit));
        hits.into_iter().filter_map(found).collect()
    }

    /// `None` for a skill that routing may not pick.
    pub(crate) async fn explain(
        self: Arc<Self>,
        query: &str,
        name: &str,
    ) -> Result<Option<Explanation>> {
        let Some(document) = self.position(name) else { return Ok(None) };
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
        let (Some((vectors, meanings)), Some(text)) =
            (&self.meanings, VectorIndex::query_text(query))
        else {
            return Ok(None);
        };
        let vector = vectors.of_query(text).await?;
        if meanings.accepts(&vector) { Ok(Some(vector)) } else { Err(vectors.mismatch()) }
    }
}
