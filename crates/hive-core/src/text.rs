//! Reading, decoding, cutting and comparing text.

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::Path;

use memchr::memchr;
use unicode_segmentation::UnicodeSegmentation;

use crate::Diagnostic;

/// All of `source`, or an error once it passes `limit` bytes. A pipe or a device may never end.
pub fn read_at_most(source: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes)? > limit {
        let size = if limit.is_multiple_of(1 << 20) {
            format!("{} MiB", limit >> 20)
        } else {
            format!("{limit} bytes")
        };
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("it is larger than {size}"),
        ));
    }
    Ok(bytes)
}

/// Decodes a text file: UTF-8, or what its byte-order mark says. Lines end in `\n` afterwards.
pub fn decode(path: &Path, bytes: &[u8]) -> Result<String, Diagnostic> {
    let (text, is_clean) = decode_lossy(bytes);
    if !is_clean {
        let valid = text.split([char::REPLACEMENT_CHARACTER, '\0']).next().unwrap_or_default();
        let line = valid.matches('\n').count() + 1;
        return Err(Diagnostic::error(path, "this is not UTF-8 text; save it as UTF-8").at(line));
    }
    Ok(text.into_owned())
}

/// The same for any bytes, and whether they were such text.
pub fn decode_lossy(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    let is_clean = !malformed && memchr(0, text.as_bytes()).is_none();
    if memchr(b'\r', text.as_bytes()).is_some() {
        return (text.replace("\r\n", "\n").replace('\r', "\n").into(), is_clean);
    }
    (text, is_clean)
}

/// The start of `text` in at most `limit` characters, ending in `…` if it was cut.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.chars().nth(limit).is_none() {
        return Cow::Borrowed(text);
    }
    let mut room = limit.saturating_sub(1);
    // Looking for graphemes is most of the work of printing a long list.
    if text.as_bytes()[..=room].is_ascii() {
        return Cow::Owned(format!("{}…", text[..room].trim_end()));
    }
    let fits = |grapheme: &&str| {
        room.checked_sub(grapheme.chars().count()).inspect(|left| room = *left).is_some()
    };
    let head: String = text.graphemes(true).take_while(fits).collect();
    Cow::Owned(format!("{}…", head.trim_end()))
}

/// The head and the tail of `text` in at most `limit` characters, with a mark where it was cut.
pub fn abridge(text: &str, limit: usize) -> Cow<'_, str> {
    const GAP: &str = "\n[… cut …]\n";
    let length = text.chars().count();
    if length <= limit {
        return Cow::Borrowed(text);
    }
    let gap = if limit > 2 * GAP.len() { GAP } else { "" };
    let kept = limit - gap.chars().count();
    let (head, tail) = (text.chars().take(kept - kept / 2), text.chars().skip(length - kept / 2));
    head.chain(gap.chars()).chain(tail).collect()
}

/// `text` on one line, with single spaces between its words.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The candidate that `word` is most likely a slip for, if any is near.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // The distance costs the product of the lengths, and no name is this long.
    let word = shorten(word, 200).to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| {
            let known = candidate.to_lowercase();
            let likeness = strsim::normalized_damerau_levenshtein(&word, &known);
            let is_part = word.len() >= 4 && known.contains(&word);
            (if is_part { likeness.max(0.6) } else { likeness }, candidate)
        })
        .filter(|(likeness, _)| *likeness >= 0.6)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, candidate)| candidate)
}

/// Serialises a path as text. Serde's own way fails on a name that is not UTF-8.
pub fn serialize_path<S: serde::Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&path.display())
}

/// Serialises paths as [`serialize_path`] does.
pub fn serialize_paths<S: serde::Serializer>(
    paths: &[impl AsRef<Path>],
    to: S,
) -> Result<S::Ok, S::Error> {
    to.collect_seq(paths.iter().map(|path| path.as_ref().to_string_lossy()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_decode_as_editors_save_them() {
        let decode = |bytes: &[u8]| decode(Path::new("f"), bytes);
        let utf16: Vec<u8> = "\u{feff}翻\r\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(decode(&utf16).unwrap(), "翻\nb");
        assert_eq!(decode(b"\xef\xbb\xbfa\rb").unwrap(), "a\nb");
        assert_eq!(decode(b"a\nb\ncaf\xe9").unwrap_err().line, Some(3));
    }

    #[test]
    fn shortening_keeps_whole_graphemes() {
        assert_eq!(shorten("abc", 3), "abc");
        assert_eq!(shorten("天气真好", 3), "天气…");
        assert_eq!(shorten("ae\u{301}cd", 3), "a…");
    }
}
