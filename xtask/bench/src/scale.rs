//! The index against tantivy's: names and descriptions, stemmed, in memory, on one thread.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use hive_facade::routing::{Bm25, Case, Document, Matcher};
use hive_facade::skills::{Manifest, SkillName};
use tantivy::collector::TopDocs;
use tantivy::directory::RamDirectory;
use tantivy::query::BooleanQuery;
use tantivy::schema::{Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::{
    Language, LowerCaser, SimpleTokenizer, Stemmer, StopWordFilter, TextAnalyzer, TokenizerManager,
};
use tantivy::{Index, Searcher, Term, doc};

use crate::data::Data;
use crate::table::{Row, Target, median};

const SKILLS: usize = 100_000;
const BUILDS: usize = 5;
const STOP_WORDS: &str = include_str!("../../../crates/hive-route/src/stop_words.txt");
const TOP: usize = 10;

pub(crate) fn measure(data: &Data) -> Result<Vec<Row>> {
    let (catalog, cases) = (data.catalog("scale")?, data.cases("skill-evals")?);
    let manifests = catalog.iter().cycle().take(SKILLS).enumerate().map(|(number, it)| {
        Ok(Manifest::new(SkillName::new(&format!("{}-{number}", it.name))?, &it.description))
    });
    let manifests = manifests.collect::<Result<Vec<_>>>()?;
    let build =
        |manifests: &[Manifest]| Bm25.index(&mut manifests.iter().map(|it| Document::new(it, "")));

    let tenth = time(0..BUILDS, |_| Ok(build(&manifests[..SKILLS / 10])))?;
    let own_build = time(0..BUILDS, |_| Ok(build(&manifests)))?;
    let peer_build = time(0..BUILDS, |_| Peer::new(&manifests))?;
    let (own, mut peer) = (build(&manifests), Peer::new(&manifests)?);
    let own_query = time(cases.iter(), |Case { query, .. }| Ok(own.rank(query, TOP)))?;
    let peer_query = time(cases.iter(), |Case { query, .. }| peer.rank(query))?;

    let ratio = |what, own: f64, peer: f64| {
        let name =
            format!("100,000 descriptions: {what}, {own:.3} ms against tantivy's {peer:.3} ms");
        Row::new(name, own / peer, "×", Target::AtMost(0.5)).against(1.0)
    };
    Ok(vec![
        ratio("index build", own_build, peer_build),
        ratio("median query", own_query, peer_query),
        Row::new(
            "Index build, 100,000 descriptions against 10,000",
            own_build / tenth,
            "×",
            Target::None,
        ),
    ])
}

/// The median, in milliseconds.
fn time<I, T>(
    inputs: impl Iterator<Item = I>,
    mut work: impl FnMut(I) -> Result<T>,
) -> Result<f64> {
    let times = inputs.map(|input| {
        let start = Instant::now();
        let _output = black_box(work(input)?);
        Ok(start.elapsed().as_secs_f64() * 1e3)
    });
    Ok(median(times.collect::<Result<_>>()?))
}

struct Peer {
    searcher: Searcher,
    analyzer: TextAnalyzer,
    fields: [Field; 2],
}

impl Peer {
    /// Like Hive's index, it has no positions and no stored text, and it drops the same stop words.
    fn new(manifests: &[Manifest]) -> Result<Self> {
        let analyzer = TextAnalyzer::builder(SimpleTokenizer::default())
            .filter(LowerCaser)
            .filter(StopWordFilter::remove(STOP_WORDS.split_whitespace().map(str::to_owned)))
            .filter(Stemmer::new(Language::English))
            .build();
        let indexing = TextFieldIndexing::default()
            .set_tokenizer("english")
            .set_index_option(IndexRecordOption::WithFreqs);
        let mut schema = Schema::builder();
        let fields @ [name, description] = ["name", "description"].map(|it| {
            schema.add_text_field(it, TextOptions::default().set_indexing_options(indexing.clone()))
        });
        let tokenizers = TokenizerManager::new();
        tokenizers.register("english", analyzer.clone());
        let index = Index::builder().schema(schema.build()).tokenizers(tokenizers);
        let mut writer = index.single_segment_index_writer(RamDirectory::create(), 500_000_000)?;
        for it in manifests {
            writer.add_document(
                doc!(name => it.name.as_str(), description => it.description.as_str()),
            )?;
        }
        Ok(Self { searcher: writer.finalize()?.reader()?.searcher(), analyzer, fields })
    }

    fn rank(&mut self, query: &str) -> Result<usize> {
        let mut terms = Vec::new();
        self.analyzer.token_stream(query).process(&mut |token| {
            terms.extend(self.fields.map(|field| Term::from_field_text(field, &token.text)));
        });
        terms.sort();
        terms.dedup();
        let query = BooleanQuery::new_multiterms_query(terms);
        Ok(self.searcher.search(&query, &TopDocs::with_limit(TOP).order_by_score())?.len())
    }
}
