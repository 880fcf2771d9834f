//! A container has the host's files under the host's own paths. Windows' drives go under `/mnt`.
//! These are plain functions of text, so that their tests run everywhere.

use std::path::Path;

const VERBATIM: &str = r"\\?\";

pub(super) fn inside(path: &Path) -> String {
    let path = path.to_string_lossy();
    if cfg!(windows) { from_windows(&path) } else { path.into() }
}

/// The same path as the engine takes it.
pub(super) fn outside(path: &Path) -> String {
    let path = path.to_string_lossy();
    path.strip_prefix(VERBATIM).filter(|_| cfg!(windows)).unwrap_or(&path).into()
}

fn from_windows(path: &str) -> String {
    let path = path.trim_start_matches(VERBATIM).replace('\\', "/");
    match path.split_once(':') {
        Some((drive, rest)) if drive.len() == 1 => format!("/mnt/{}{rest}", drive.to_lowercase()),
        _ => path,
    }
}

/// Rewrites the paths in a text that lead into these folders of Windows', as a model copies them from its prompt.
pub(super) fn translate(text: &str, folders: &[String]) -> String {
    let mut text = text.to_owned();
    let mut folders: Vec<_> =
        folders.iter().map(|folder| folder.trim_start_matches(VERBATIM)).collect();
    // The longest first, since only within a known folder is a space sure to be part of the path.
    folders.sort_by_key(|folder| std::cmp::Reverse(folder.len()));
    for folder in folders {
        let target = from_windows(folder);
        let drive = folder.split(':').next().unwrap_or_default();
        text = text.replace(
            &format!("file:///{drive}:/"),
            &format!("file:///mnt/{}/", drive.to_lowercase()),
        );
        for spelling in [format!("{VERBATIM}{folder}"), folder.into(), folder.replace('\\', "/")] {
            let mut parts = text.split(&spelling);
            let mut whole = parts.next().unwrap_or_default().to_owned();
            for part in parts {
                let end = part
                    .find(|c: char| c.is_whitespace() || "\"';|&<>".contains(c))
                    .unwrap_or(part.len());
                whole.extend([&target, &part[..end].replace('\\', "/"), &part[end..]]);
            }
            text = whole;
        }
    }
    text
}

/// The same for a whole argument, in which a space ends no path.
pub(super) fn translate_argument(argument: &str, folders: &[String]) -> String {
    let translated = translate(argument, folders);
    let is_path = translated != argument && translated.starts_with("/mnt/");
    if is_path { translated.replace('\\', "/") } else { translated }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_paths_lead_to_their_mounts_and_other_text_stays() {
        let folders = [r"\\?\C:\Users\Ann Lee\skills\pdf".to_owned(), r"D:\work".to_owned()];
        for (text, expected) in [
            (
                r#"python "C:\Users\Ann Lee\skills\pdf\scripts\a.py" 'a\n'"#,
                r#"python "/mnt/c/Users/Ann Lee/skills/pdf/scripts/a.py" 'a\n'"#,
            ),
            (
                r"cat D:/work/a.txt>\\?\D:\work\out\b.txt",
                "cat /mnt/d/work/a.txt>/mnt/d/work/out/b.txt",
            ),
            (
                "--import=file:///C:/Users/Ann%20Lee/x.mjs",
                "--import=file:///mnt/c/Users/Ann%20Lee/x.mjs",
            ),
            (r"echo E:\other", r"echo E:\other"),
        ] {
            assert_eq!(translate(text, &folders), expected);
        }
        assert_eq!(
            translate_argument(r"D:\work\my files\a.py", &folders),
            "/mnt/d/work/my files/a.py"
        );
    }
}
