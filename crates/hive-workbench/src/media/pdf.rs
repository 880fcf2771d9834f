//! Checks that providers would take a PDF, and estimates its cost.
//!
//! A full parser would inflate a stranger's streams with no limit, and only the pages' number is needed.

use std::io::Read;
use std::sync::LazyLock;

use flate2::read::ZlibDecoder;
use hive_core::Media;
use regex::bytes::Regex;

use super::Checked;

/// With the rest of a prompt, this stays under Gemini's 20 MB for a request.
const MAX_BYTES: usize = 10_000_000;
/// Anthropic's limit for models with a context of 200,000 tokens.
const MAX_PAGES: u32 = 100;
/// Providers charge for a page's text and for its picture.
const PAGE_TOKENS: u32 = 2000;
const MAX_INFLATED_BYTES: u64 = 32 * 1024 * 1024;
/// Readers look this far for a file's header and for its end.
const MARGIN: usize = 1024;

static PAGE: LazyLock<Regex> = LazyLock::new(|| pattern(r"/Type\s*/Page\b"));
/// Newer files keep their pages in compressed streams of objects.
static OBJECTS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)/Type\s*/ObjStm\b.{0,200}?stream\r?\n"));
static ENCRYPTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"/Encrypt\s*(\d+\s+\d+\s+R|<<)"));

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?-u){source}")).expect("the pattern is valid")
}

pub(super) fn is_pdf(media: &Media) -> bool {
    let bytes = media.bytes();
    image::guess_format(bytes).is_err() && contains(&bytes[..bytes.len().min(MARGIN)], b"%PDF-")
}

pub(super) fn check(media: Media) -> Result<Checked, String> {
    const INSTEAD: &str = "so extract the text with a script";
    let bytes = media.bytes();
    if bytes.len() > MAX_BYTES {
        return Err(format!("the PDF is larger than {} MB, {INSTEAD}", MAX_BYTES / 1_000_000));
    }
    if !contains(&bytes[bytes.len().saturating_sub(MARGIN)..], b"%%EOF") {
        return Err("the PDF is corrupt: it is cut off".into());
    }
    if ENCRYPTION.is_match(bytes) {
        return Err(format!("the PDF is encrypted, {INSTEAD}"));
    }
    let pages = u32::try_from(count_pages(bytes)).unwrap_or(u32::MAX).max(1);
    if pages > MAX_PAGES {
        return Err(format!("the PDF has more than {MAX_PAGES} pages, {INSTEAD}"));
    }
    let media = media.checked("application/pdf", pages * PAGE_TOKENS);
    Ok(Checked { media, description: "a PDF".into() })
}

/// An edited file can hold a page twice, so this may count too many.
fn count_pages(bytes: &[u8]) -> usize {
    let mut pages = PAGE.find_iter(bytes).count();
    let mut budget = MAX_INFLATED_BYTES;
    let starts: Vec<usize> = OBJECTS.find_iter(bytes).map(|header| header.end()).collect();
    for (start, end) in starts.iter().zip(starts.iter().skip(1).chain([&bytes.len()])) {
        let mut objects = Vec::new();
        // What was read before a fault still counts.
        ZlibDecoder::new(&bytes[*start..*end]).take(budget).read_to_end(&mut objects).ok();
        budget -= objects.len() as u64;
        pages += PAGE.find_iter(&objects).count();
    }
    pages
}

fn contains(bytes: &[u8], needle: &[u8]) -> bool {
    bytes.windows(needle.len()).any(|window| window == needle)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::Compression;
    use flate2::write::ZlibEncoder;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 32, ..ProptestConfig::default() })]

        #[test]
        fn plain_and_compressed_pages_are_counted(plain in 0..5_usize, packed in prop::collection::vec(0..5_usize, 0..4)) {
            let mut file = format!("%PDF-1.7\n<</Type /Pages>>{}", "<</Type/Page>>".repeat(plain)).into_bytes();
            for pages in &packed {
                file.extend(b"<</Type /ObjStm/N 1>>\nstream\r\n");
                let mut stream = ZlibEncoder::new(&mut file, Compression::best());
                stream.write_all("<< /Type /Page /Parent 1 0 R >>".repeat(*pages).as_bytes()).unwrap();
                stream.finish().unwrap().extend(b"\nendstream");
            }
            prop_assert_eq!(count_pages(&file), plain + packed.iter().sum::<usize>());
        }
    }
}
