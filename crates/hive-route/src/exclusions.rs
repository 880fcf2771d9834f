//! What a description says that its skill is not for, and what a request says not to use.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashSet;
use hive_core::{Confidence, Manifest, Match};

use crate::terms::{self, is_cjk};

/// In a description, these start a clause about what the skill is not for.
const NOT_FOR: &str = "do not use|don't use|don’t use|never use|do not trigger|don't trigger|don’t trigger|\
    never trigger|\
    does not trigger|should not trigger|do not activate|do not invoke|do not load|\
    should not be used|must not be used|not to be used|does not apply|does not cover|\
    does not handle|doesn't cover|doesn't handle|not for|not when|not intended for|not meant for|\
    not suitable for|not used for|skip for|skip when|skip if|skip this skill|skip:|\
    不适用|不用于|不适合|不要用|不要使用|请勿|勿用于|不触发|不要触发|不应触发|不负责|不处理|不包括|不支持|反例";
/// These turn such a clause round again.
const EXCEPTIONS: [&str; 3] = [" unless ", " except ", "除非"];

/// In a request, these come before what is not to be used.
const NOT_WITH: [&str; 14] = [
    "do not use ",
    "don't use ",
    "don’t use ",
    "dont use ",
    "never use ",
    "without using ",
    "stop using ",
    "avoid using ",
    "不要使用",
    "不要用",
    "请勿使用",
    "不使用",
    "别用",
    "不用",
];
/// With one of these the request goes on, as in "do not use pandas to clean this".
const NEXT_PARTS: [&str; 12] = [
    " to ",
    " for ",
    " but ",
    " when ",
    " if ",
    " because ",
    " and ",
    " just ",
    " use ",
    "来",
    "去",
    "改用",
];
const MAX_NAMING_BYTES: usize = 80;
/// Past this, a message is material, and its words are not the user's.
const MAX_REQUEST_BYTES: usize = 4096;

/// A description, divided into what its skill is for and what it is not for.
pub(crate) fn divide(description: &str) -> (Cow<'_, str>, String) {
    let lower = description.to_ascii_lowercase();
    let (mut wanted, mut excluded, mut done) = (String::new(), String::new(), 0);
    for start in clause_starts(&lower) {
        if start >= done
            && let Some(clause) = excluded_at(&lower, start)
        {
            wanted.extend([&description[done..start], ". "]);
            excluded.extend([&description[clause.clone()], ". "]);
            done = clause.end;
        }
    }
    if done == 0 {
        (description.into(), excluded)
    } else {
        ((wanted + &description[done..]).into(), excluded)
    }
}

/// Only there is "don't use" an order, which it is not in "even if they don't use the word".
fn clause_starts(text: &str) -> impl Iterator<Item = usize> {
    let marks = text.match_indices(|c| ".,;:!?(\n—–，。；：！？（".contains(c));
    let words = [" - ", " but ", " and ", "但", "本技能"].map(|word| text.match_indices(word));
    let mut ends: Vec<usize> =
        marks.chain(words.into_iter().flatten()).map(|(at, mark)| at + mark.len()).collect();
    ends.push(0);
    ends.sort_unstable();
    ends.into_iter().map(|end| text.len() - text[end..].trim_start_matches([' ', '*']).len())
}

/// The words that the clause at `start` excludes, if it does.
fn excluded_at(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text[start..];
    let is_word = |marker: &&str| {
        let after = rest.strip_prefix(marker);
        after.is_some_and(|after| !marker.is_ascii() || !after.starts_with(char::is_alphanumeric))
    };
    let marker = NOT_FOR.split('|').find(is_word);
    if marker.is_none() && !rest.starts_with("for ") {
        return None;
    }
    let is_aside = text[..start].trim_end().ends_with(['(', '（']);
    let sentence = &rest[..end_of(rest, if is_aside { "!?\n。！？)）" } else { "!?\n。！？" })];
    let Some(marker) = marker else {
        // "For forms, see pdf-forms" sends the reader to another skill.
        let (_, other) = sentence.split_once(", see ").or_else(|| sentence.split_once(", use "))?;
        let other = other.trim_start_matches("the ").trim_end_matches(" instead");
        let is_name = !other.trim_end_matches(" skill").contains(' ') && !other.starts_with("this");
        return is_name.then(|| start..start + sentence.len());
    };
    Some(start + marker.len()..start + first_of(sentence, &EXCEPTIONS).max(marker.len()))
}

/// Where one of `marks` is, or a full stop that is not part of a file's name or of "e.g.".
fn end_of(text: &str, marks: &str) -> usize {
    let is_end = |&(at, character): &(usize, char)| match character {
        '.' => {
            text[at + 1..].chars().next().is_none_or(char::is_whitespace)
                && !["e.g", "i.e"].iter().any(|short| text[..at].ends_with(short))
        }
        _ => marks.contains(character),
    };
    text.char_indices().find(is_end).map_or(text.len(), |(at, _)| at)
}

fn first_of(text: &str, words: &[&str]) -> usize {
    words.iter().filter_map(|word| text.find(word)).min().unwrap_or(text.len())
}

/// What a request says not to use, as in "do not use note-keeper" or "不要用 note-keeper".
#[derive(Debug, Clone, Default)]
pub struct Exclusions(Vec<HashSet<String>>);

impl Exclusions {
    /// A request's exclusions, and the request without them, which is what to rank skills for.
    pub fn take(request: &str) -> (Self, Cow<'_, str>) {
        let lower = request[..request.floor_char_boundary(MAX_REQUEST_BYTES)].to_ascii_lowercase();
        let mut markers: Vec<_> = NOT_WITH.iter().flat_map(|it| lower.match_indices(it)).collect();
        markers.sort_unstable();
        let (mut named, mut rest, mut done) = (Vec::new(), String::new(), 0);
        for (start, marker) in markers {
            if start >= done && !is_no_order(&lower[..start]) {
                let from = start + marker.len();
                rest.extend([&request[done..start], " "]);
                done = from + naming(&lower[from..]).len();
                let things = lower[from..done].split(['、', '/', '或', '和']);
                let things = things.flat_map(|thing| thing.split(" or ")).map(stems);
                named.extend(things.filter(|thing| !thing.is_empty()));
            }
        }
        let rest = if done == 0 { request.into() } else { (rest + &request[done..]).into() };
        (Self(named), rest)
    }

    /// Whether the request names this skill as one not to use.
    pub fn forbids(&self, skill: &Manifest) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let name = skill.name.as_str().to_ascii_lowercase();
        let own = name.split_once(':').map_or(&*name, |(_plugin, own)| own);
        // Whole names only: "do not use pdf-forms" says nothing against `pdf`.
        self.0.contains(&stems(own)) || self.0.contains(&stems(&name))
    }

    /// Drops the forbidden skills. One that only has such a thing in its name or tags is not activated.
    pub fn apply(&self, matches: &mut Vec<Match>) {
        matches.retain(|found| !self.forbids(found.skill.manifest()));
        for named in &self.0 {
            for found in &mut *matches {
                let Manifest { name, tags, .. } = found.skill.manifest();
                if named.is_subset(&stems(&format!("{name} {}", tags.join(" ")))) {
                    found.confidence = found.confidence.min(Confidence::Likely);
                }
            }
        }
    }
}

/// "要不要用" and "为什么不用" ask, and "分别用" says to use.
fn is_no_order(before: &str) -> bool {
    before.ends_with(['要', '用', '分', '区']) || before.ends_with("为什么")
}

/// The start of `text`, as far as it names a thing.
fn naming(text: &str) -> &str {
    let text = &text[..text.floor_char_boundary(MAX_NAMING_BYTES)];
    let text = &text[..end_of(text, ",;!?()\n—，。；！？（）")];
    let text = &text[..first_of(text, &NEXT_PARTS)];
    // A name in Latin letters ends where Chinese begins.
    match text.find(is_cjk) {
        Some(end) if !text[..end].trim().is_empty() => &text[..end],
        _ => text,
    }
}

fn stems(text: &str) -> HashSet<String> {
    let mut stems = terms::stems(&text.replace("技能", " "));
    stems.remove("skill");
    stems
}
