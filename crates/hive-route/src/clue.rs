//! What else says which skills a message needs: its files, and the conversation before it.

/// Each kind costs two searches.
const MAX_FILE_TYPES: usize = 4;
/// A follow-up may come after a "yes".
const MAX_EARLIER_MESSAGES: usize = 2;
const MAX_EARLIER_BYTES: usize = 600;
const MAX_MESSAGE_BYTES: usize = 500;

/// Extensions, with the usual one first, and the words that a description may have in their place.
type FileType = (&'static str, &'static str);

/// A model needs a skill to work with these, as with any extension that neither table has.
const DOCUMENTS: [FileType; 9] = [
    ("pdf", "pdf"),
    ("docx doc dotx odt rtf", "word document"),
    ("xlsx xls xlsm xltx ods", "excel spreadsheet 表格"),
    ("csv tsv", "spreadsheet 表格"),
    ("pptx ppt potx odp", "powerpoint slides 幻灯片"),
    ("ipynb", "jupyter notebook"),
    ("sqlite sqlite3 db", "sqlite database"),
    ("mp3 wav m4a flac ogg", "audio 音频"),
    ("mp4 mov mkv webm avi", "video 视频"),
];
/// A model can read or see these by itself, so they only list a skill.
const READABLE: [FileType; 11] = [
    ("png jpg jpeg gif webp bmp heic svg", "image 图片"),
    ("md markdown", "markdown"),
    ("py", "python"),
    ("js mjs cjs jsx", "javascript"),
    ("ts tsx", "typescript"),
    ("rs", "rust"),
    ("sh bash", "shell script"),
    ("yaml yml", "yaml"),
    ("html htm", "html"),
    ("json jsonl", "json"),
    (
        "txt text log ini cfg conf toml xml css sql java c h cpp cs go rb php kt swift lock tmp bak out dat bin",
        "",
    ),
];

/// A further search, whose matches join those of the message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Clue {
    query: String,
    pub(crate) may_activate: bool,
}

impl Clue {
    /// What to search for.
    pub fn query(&self) -> &str {
        &self.query
    }

    /// The searches for the types of these files.
    pub fn of_files<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<Self> {
        let mut clues = Vec::new();
        for name in names {
            let Some((_, extension)) = name.rsplit_once('.') else { continue };
            let extension = extension.to_ascii_lowercase();
            let is_it = |(all, _): &&FileType| all.split(' ').any(|one| one == extension);
            let (usual, words) = match (DOCUMENTS.iter().find(is_it), READABLE.iter().find(is_it)) {
                (Some((all, words)), _) => (all.split(' ').next().unwrap_or(all), *words),
                (_, Some((_, words))) => ("", *words),
                _ => (&*extension, ""),
            };
            for (query, may_activate) in [(usual, true), (words, false)] {
                let clue = Self { query: query.to_owned(), may_activate };
                if query.contains(char::is_alphabetic) && !clues.contains(&clue) {
                    clues.push(clue);
                }
            }
            if clues.len() >= 2 * MAX_FILE_TYPES {
                break;
            }
        }
        clues
    }

    /// The searches for a message as a follow-up to the user's earlier ones, given latest first.
    pub fn of_follow_up<'a>(message: &str, earlier: impl Iterator<Item = &'a str>) -> Vec<Self> {
        // Material that is pasted in is a new matter.
        let earlier =
            earlier.take(MAX_EARLIER_MESSAGES).filter(|_| message.len() <= MAX_MESSAGE_BYTES);
        let joined = |before: &str| {
            let before = &before[..before.floor_char_boundary(MAX_EARLIER_BYTES)];
            Self { query: format!("{before}\n{message}"), may_activate: true }
        };
        earlier.map(joined).collect()
    }
}
