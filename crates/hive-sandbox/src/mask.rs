use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::Arc;

const MASK: &[u8] = b"***";

/// Values that must not leave a command. Each is replaced with `***`.
///
/// This guards against accidents. A program that encodes a value on purpose is not stopped.
#[derive(Clone, Default)]
pub struct Mask(Arc<[String]>);

impl Mask {
    /// Masks these values.
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let mut values: Vec<String> = values.into_iter().filter(|it| !it.is_empty()).collect();
        values.sort_by_key(|value| Reverse(value.len()));
        Self(values.into())
    }

    /// `text` without the secrets.
    pub fn apply(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.apply_to_bytes(text.as_bytes())).into_owned()
    }

    pub(crate) fn apply_to_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.0.iter().fold(Cow::Borrowed(bytes), |bytes, secret| {
            let (mut masked, mut copied) = (Vec::new(), 0);
            for start in memchr::memmem::find_iter(&bytes, secret) {
                masked.extend([&bytes[copied..start], MASK].concat());
                copied = start + secret.len();
            }
            if copied == 0 { bytes } else { Cow::Owned([&masked, &bytes[copied..]].concat()) }
        })
    }

    /// How many bytes can be masked without knowing what follows them.
    pub(crate) fn settled(&self, bytes: &[u8]) -> usize {
        let longest = self.0.first().map_or(0, String::len);
        let may_go_on = |start: &usize| {
            let tail = &bytes[*start..];
            self.0.iter().any(|it| it.len() > tail.len() && it.as_bytes().starts_with(tail))
        };
        let mut undecided = bytes.len().saturating_sub(longest)..bytes.len();
        let end = undecided.find(may_go_on).unwrap_or(bytes.len());
        // A whole secret that the cut would split goes with the first part.
        let around = end.saturating_sub(longest);
        let ends = self.0.iter().flat_map(|secret| {
            let starts =
                memchr::memmem::find_iter(bytes, secret).skip_while(move |it| *it < around);
            starts.take_while(|start| *start < end).map(|start| start + secret.len())
        });
        ends.fold(end, usize::max)
    }
}
