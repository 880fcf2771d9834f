//! Keeps a prompt within a number of tokens.

use hive_core::text::abridge;
use hive_core::{Counted, Media, Message, Prompt, ToolSpec};

use super::{Entry, Note, Transcript};
use crate::prompt::media;
use crate::tokens::{FRAME_TOKENS, count_tokens, prompt_tokens};

/// The characters that are kept of a text for which there is no room.
const SHORT_TEXT: usize = 400;
/// In base64 this leaves room under Gemini's 20 MB for a request, which is the lowest limit.
const MAX_MEDIA_BYTES: usize = 14_000_000;
const NO_ROOM: &str = "there is no room for it within `context_tokens`";

type Measure = fn(&str) -> usize;

/// What is cut is cut to this, so that the prompt's start then holds still for some turns.
fn with_room(limit: usize) -> usize {
    limit / 4 * 3
}

impl Transcript {
    /// Leaves out and shortens what does not fit in `limit` tokens.
    pub fn fit(&mut self, tools: &[ToolSpec], limit: usize) {
        self.trim(tools, limit);
        let is_shown =
            |media: &Media| self.entries.iter().any(|entry| entry.message.media().contains(media));
        let is_lost = |media: &Media| {
            let can_fit =
                media.tokens() <= with_room(limit) && media.bytes().len() <= MAX_MEDIA_BYTES;
            can_fit && !is_shown(media)
        };
        if self.repeated.as_ref().is_some_and(|message| message.media().iter().any(is_lost)) {
            self.entries.splice(self.current..self.current, self.repeated.take().map(Entry::new));
            self.trim(tools, limit);
        }
    }

    /// Leaves out earlier turns' media, then the oldest turns, and then shortens this turn's oldest results.
    fn trim(&mut self, tools: &[ToolSpec], limit: usize) {
        self.fit_media(limit);
        if self.surely_fits(tools, limit) {
            return;
        }
        self.count_messages();
        let mut total = self.tokens(tools);
        if total <= limit {
            return;
        }
        for entry in &mut self.entries[..self.current] {
            self.warnings.extend(entry.withhold_down_to(&mut total, with_room(limit)));
        }
        self.drop_turns(total.saturating_sub(with_room(limit)));
        self.count_messages();
        self.shorten_turn(self.tokens(tools), limit);
    }

    /// Whether [`Self::fit`] has no tokens to count, which is slow.
    pub fn surely_fits(&self, tools: &[ToolSpec], limit: usize) -> bool {
        // A token is at least a byte.
        self.size(tools, str::len) <= limit
    }

    /// The size of the prompt with these tools.
    pub fn tokens(&self, tools: &[ToolSpec]) -> usize {
        self.size(tools, count_tokens)
    }

    /// About what a provider will charge for the prompt. No message is counted twice.
    pub fn cost(&mut self, tools: &[ToolSpec]) -> usize {
        self.count_messages();
        let mut start = Prompt::default();
        start.system = self.system();
        start.tools = tools.to_vec();
        prompt_tokens(&start) + self.counted.tokens + FRAME_TOKENS * self.entries.len()
    }

    /// Forgets the stored count, which a model has shown to be too low, and counts again.
    pub fn recount(&mut self) {
        self.counted = Counted::default();
        self.count_messages();
    }

    /// The next turn could not hold a message that filled the context. So it is abridged, and the
    /// turns that it ousted come back.
    pub fn abridge_request(&mut self, limit: usize) {
        if let Some(position) = self.request_position()
            && let Some((opening, skipped)) = self.untrimmed.take()
            && self.entries[position].message.text().len() > with_room(limit)
            && count_tokens(self.entries[position].message.text()) > with_room(limit)
        {
            let message = self.entries[position].abridge();
            *message = Message::User(abridge(message.text(), SHORT_TEXT).into_owned());
            self.opening = opening;
            self.current += self.skipped.len() - skipped;
            self.entries.splice(..0, self.skipped.drain(skipped..));
        }
    }

    fn size(&self, tools: &[ToolSpec], measure: Measure) -> usize {
        let tools = tools
            .iter()
            .map(|tool| measure(&tool.description) + measure(&tool.parameters.to_string()));
        let counted = self.still_counted();
        let rest = total_size(&self.entries[counted.messages..], measure);
        measure(&self.system()) + tools.sum::<usize>() + counted.tokens + rest
    }

    fn count_messages(&mut self) {
        let Counted { messages, bytes, tokens } = self.still_counted();
        let rest = &self.entries[messages..];
        self.counted = Counted {
            messages: self.entries.len(),
            bytes: bytes + total_size(rest, str::len),
            tokens: tokens + total_size(rest, count_tokens),
        };
    }

    /// The last count, unless its messages have changed since.
    fn still_counted(&self) -> Counted {
        let entries = self.entries.get(..self.counted.messages);
        let holds =
            entries.is_some_and(|entries| total_size(entries, str::len) == self.counted.bytes);
        // A stored number must not make the sums overflow.
        if holds && self.counted.tokens <= self.counted.bytes {
            self.counted
        } else {
            Counted::default()
        }
    }

    /// One file must not cost the whole history, and all together must fit in one request.
    fn fit_media(&mut self, limit: usize) {
        let media = self.entries.iter().flat_map(|entry| entry.message.media());
        let is_heavy = media.map(|media| media.bytes().len()).sum::<usize>() > MAX_MEDIA_BYTES;
        let mut bytes = 0;
        for entry in self.entries.iter_mut().rev() {
            let withheld = entry.withhold(|media| {
                bytes += media.bytes().len();
                media.tokens() > with_room(limit) || is_heavy && bytes > with_room(MAX_MEDIA_BYTES)
            });
            self.warnings.extend(withheld);
        }
    }

    /// Leaves out whole turns. Their active skills and their files move to the system prompt.
    fn drop_turns(&mut self, excess: usize) {
        let mut count = 0;
        let mut saved = 0;
        while count < self.current && (saved < excess || !self.starts_turn(count)) {
            let entry = &self.entries[count];
            let staying = entry.note.skills.iter().filter(|shown| shown.is_active);
            let staying: usize = staying.map(|shown| count_tokens(&shown.block)).sum();
            saved += entry.size(count_tokens).saturating_sub(staying);
            count += 1;
        }
        if count == 0 {
            return;
        }
        let dropped: Vec<Entry> = self.entries.drain(..count).collect();
        self.current -= count;
        self.warnings.push(format!(
            "the model no longer gets the {count} oldest messages, to stay within `context_tokens`"
        ));
        let old_opening = std::mem::take(&mut self.opening);
        for Note { skills, files, .. } in
            [&old_opening].into_iter().chain(dropped.iter().map(|entry| &entry.note))
        {
            self.opening.skills.extend(skills.iter().filter(|shown| shown.is_active).cloned());
            self.opening.files.extend_from_slice(files);
        }
        self.opening.text.clone_from(&old_opening.text);
        self.untrimmed.get_or_insert((old_opening, self.skipped.len()));
        self.skipped.extend(dropped);
    }

    pub(super) fn starts_turn(&self, position: usize) -> bool {
        let is_attachments =
            |at: usize| matches!(self.entries[at].message, Message::Attachments(..));
        let is_user = matches!(self.entries[position].message, Message::User(_));
        is_attachments(position) || is_user && !position.checked_sub(1).is_some_and(is_attachments)
    }

    /// The user's files, and those that the model has yet to see, go only if nothing else is enough.
    fn shorten_turn(&mut self, mut total: usize, limit: usize) {
        let goal = with_room(limit);
        let is_reply = |entry: &Entry| matches!(entry.message, Message::Assistant(_));
        let latest_reply = self.entries.iter().rposition(is_reply).unwrap_or(0);
        for (position, entry) in self.entries.iter_mut().enumerate() {
            if !matches!(entry.message, Message::Tool(..)) || entry.is_activation() {
                continue;
            }
            if position < latest_reply {
                self.warnings.extend(entry.withhold_down_to(&mut total, goal));
            }
            if total > goal
                && let Message::Tool(_, reply) = entry.abridge()
            {
                let tokens = count_tokens(&reply.text);
                let kept = tokens.saturating_sub(total - goal);
                let room = reply.text.chars().count() * kept / tokens.max(1);
                reply.text = abridge(&reply.text, room.max(SHORT_TEXT)).into_owned();
                total = (total + count_tokens(&reply.text)).saturating_sub(tokens);
            }
        }
        for entry in &mut self.entries {
            self.warnings.extend(entry.withhold_down_to(&mut total, limit));
        }
    }
}

fn total_size(entries: &[Entry], measure: Measure) -> usize {
    entries.iter().map(|entry| entry.size(measure)).sum()
}

impl Entry {
    fn size(&self, measure: Measure) -> usize {
        let message = &self.message;
        let calls = if let Message::Assistant(reply) = message { &*reply.tool_calls } else { &[] };
        measure(&self.text_as_sent())
            + calls.iter().map(|call| measure(&call.arguments.to_string())).sum::<usize>()
            + message.media().iter().map(Media::tokens).sum::<usize>()
    }

    fn withhold(&mut self, mut must_go: impl FnMut(&Media) -> bool) -> Vec<String> {
        if self.message.media().is_empty() {
            return Vec::new();
        }
        let Some((text, files)) = self.abridge().media_mut() else { return Vec::new() };
        media::withhold(text, files, |media| must_go(media).then_some(NO_ROOM))
    }

    fn withhold_down_to(&mut self, total: &mut usize, goal: usize) -> Vec<String> {
        self.withhold(|media| {
            let must_go = *total > goal;
            if must_go {
                *total = total.saturating_sub(media.tokens());
            }
            must_go
        })
    }
}
