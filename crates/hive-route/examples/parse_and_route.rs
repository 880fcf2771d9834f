//! Parsing and routing alone: no runtime, no files and no model.
#![expect(clippy::print_stdout, reason = "an example shows its result")]

use hive_core::{Confidence, Document, Matcher, Parser, SkillFiles};
use hive_parse::StandardParser;
use hive_route::Bm25;

const SKILLS: [(&str, &str); 2] = [
    ("translator", "---\ndescription: Translates text.\ntags: [翻译]\n---\nKeep the tone."),
    ("invoices", "---\ndescription: Reads totals from invoices.\n---\nCheck the sums."),
];

fn main() {
    let parse =
        |(name, text)| StandardParser.parse(&SkillFiles::new(name).with("SKILL.md", text)).0;
    let skills: Vec<_> = SKILLS.into_iter().filter_map(parse).collect();
    let index = Bm25.index(&mut skills.iter().map(|it| Document::new(&it.manifest, &it.body)));

    for request in ["翻译成英文：今天天气真好", "total these invoices", "good morning"]
    {
        let hit = index.rank(request, 1).pop().filter(|hit| hit.confidence == Confidence::Sure);
        let skill = hit.map_or("no skill", |hit| skills[hit.document].manifest.name.as_str());
        println!("{request} -> {skill}");
    }
}
