//! What a request says not to use, as in "do not use note-keeper" or "不要用 note-keeper".

use std::borrow::Cow;

use foldhash::HashSet;
use hive_core::{Confidence, Manifest, Match};

use crate::not_for::{end_of, first_of};
use crate::terms::{self, is_cjk};

/// These give an order, and what follows is no part of what is wanted.
#[rustfmt::skip]
const ORDERS: &[&str] = &[
    "do not use ", "don't use ", "don’t use ", "dont use ", "never use ", "should not use ",
    "shouldn't use ", "must not use ", "without using ", "stop using ", "avoid using ",
    "不要使用", "不要用", "请勿使用", "不使用", "别用", "不用",
];
/// These have many other senses, so they count only before the whole name of a skill.
const HINTS: &[&str] = &["avoid ", "skip ", "without ", ", not "];
/// After one of these, such words only tell or ask, as in "I never use" or "要不要用".
const SUBJECTS: &[&str] = &[" i ", " we ", " they ", " why ", " to ", "要", "为什么"];
/// The short Chinese orders are also parts of other words, as of 特别, unless they follow one of these.
const LEADS: &str = "请但也就万你先";
/// With one of these the request goes on, as in "do not use pandas to clean this".
#[rustfmt::skip]
const NEXT_PARTS: &[&str] = &[
    " to ", " for ", " but ", " when ", " if ", " because ", " just ", " use ", "来", "去", "改用",
];
const CLAUSE_ENDS: &str = ";!?()\n—，。；！？（）";
const MAX_NAMING_BYTES: usize = 120;
/// A longer stretch names no thing, as in 不用谢请帮我翻译.
const MAX_NAMING_WORDS: f32 = 6.0;
const MAX_NAMING_CHARACTERS: usize = 8;
/// Past this, a message is material, and its words are not the user's.
const MAX_REQUEST_BYTES: usize = 4096;

/// The things that a request says not to use.
#[derive(Debug, Clone, Default)]
pub struct Exclusions(Vec<Thing>);

#[derive(Debug, Clone)]
struct Thing {
    stems: HashSet<String>,
    is_order: bool,
}

impl Exclusions {
    /// A request's exclusions, and the request without them, which is what to rank skills for.
    pub fn split(request: &str) -> (Self, Cow<'_, str>) {
        let lower = request[..request.floor_char_boundary(MAX_REQUEST_BYTES)].to_ascii_lowercase();
        let markers = ORDERS.iter().chain(HINTS).flat_map(|marker| lower.match_indices(marker));
        let mut markers: Vec<_> = markers.collect();
        markers.sort_by_key(|(start, _)| *start);
        let (mut things, mut rest, mut done) = (Vec::new(), String::new(), 0);
        for (start, marker) in markers {
            if start < done || !is_addressed(&lower[..start], marker) {
                continue;
            }
            let (from, is_order) = (start + marker.len(), ORDERS.contains(&marker));
            let (names, length) = names_at(&lower[from..]);
            things.extend(names.iter().map(|name| Thing { stems: stems(name), is_order }));
            if is_order && !names.is_empty() {
                rest.extend([&request[done..start], " "]);
                done = from + length;
            }
        }
        things.retain(|thing| !thing.stems.is_empty());
        let rest = if done == 0 { request.into() } else { (rest + &request[done..]).into() };
        (Self(things), rest)
    }

    /// Adds those of another request.
    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Whether the request names this skill as one not to use.
    pub fn forbids(&self, skill: &Manifest) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let name = skill.name.as_str().to_ascii_lowercase();
        let own = name.split_once(':').map_or(&*name, |(_plugin, own)| own);
        // Whole names only: "do not use pdf-forms" says nothing against `pdf`.
        let names = [stems(own), stems(&name)];
        self.0.iter().any(|thing| names.contains(&thing.stems))
    }

    /// Drops the forbidden skills. One that only has such a thing in its name or tags is not activated.
    pub fn apply(&self, matches: &mut Vec<Match>) {
        matches.retain(|found| !self.forbids(found.skill.manifest()));
        if self.0.iter().all(|thing| !thing.is_order) {
            return;
        }
        for found in matches.iter_mut().filter(|found| found.confidence == Confidence::Sure) {
            let Manifest { name, tags, .. } = found.skill.manifest();
            let labels = stems(&format!("{name} {}", tags.join(" ")));
            if self.0.iter().any(|thing| thing.is_order && thing.stems.is_subset(&labels)) {
                found.confidence = Confidence::Likely;
            }
        }
    }
}

/// Whether a marker tells the reader what to do, given the text before it.
fn is_addressed(before: &str, marker: &str) -> bool {
    let last_words =
        format!(" {}", &before[before.floor_char_boundary(before.len().saturating_sub(16))..]);
    let is_part_of_word = match marker {
        "别用" | "不用" => before.ends_with(|c| is_cjk(c) && !LEADS.contains(c)),
        _ => {
            marker.starts_with(|c: char| c.is_ascii_alphabetic())
                && before.ends_with(|c: char| c.is_ascii_alphabetic())
        }
    };
    !is_part_of_word && !SUBJECTS.iter().any(|subject| last_words.ends_with(subject))
}

/// The things that `text` starts by naming, and the length of that part.
fn names_at(text: &str) -> (Vec<&str>, usize) {
    let text = &text[..text.floor_char_boundary(MAX_NAMING_BYTES)];
    let text = &text[..end_of(text, CLAUSE_ENDS)];
    let text = &text[..first_of(text, NEXT_PARTS)];
    // A comma or an "and" goes on with a list only if each later item is one word.
    let is_word = |item: &str| !item.trim().trim_end_matches(" skill").contains(' ');
    let is_list =
        (text.contains(" or ") || text.contains(" and ")) && items(text).skip(1).all(is_word);
    let text = if is_list { text } else { &text[..first_of(text, &[",", " and "])] };
    // A name in Latin letters ends where Chinese begins.
    let is_chinese = |c: char| is_cjk(c) && !"或和".contains(c);
    let text = match text.find(is_chinese) {
        Some(end) if !text[..end].trim().is_empty() => {
            &text[..end + if text[end..].starts_with("技能") { "技能".len() } else { 0 }]
        }
        _ => text,
    };
    let is_name = |item: &&str| {
        let mut words = 0.0;
        terms::for_each(item, |_, kind| words += kind.length());
        words <= MAX_NAMING_WORDS
            && item.chars().filter(|c| is_cjk(*c)).count() <= MAX_NAMING_CHARACTERS
    };
    (items(text).take_while(is_name).collect(), text.len())
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    let items = list.split([',', '、', '/', '或', '和']);
    items.flat_map(|item| item.split(" or ")).flat_map(|item| item.split(" and "))
}

fn stems(text: &str) -> HashSet<String> {
    let mut stems = terms::stems(&text.replace("技能", " "));
    stems.remove("skill");
    stems
}
