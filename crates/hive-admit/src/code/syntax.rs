//! tree-sitter's trees, flattened, since they are walked more than once.

use std::ops::{ControlFlow, Range};

use tree_sitter::{ParseOptions, ParseState, Parser};

use super::Language;

/// Above the largest bundled libraries that skills carry.
const MAX_BYTES: usize = 8 * 1024 * 1024;
/// The rules recurse this deep.
const MAX_DEPTH: usize = 400;
/// The parser reports after every 100 steps. Ordinary code takes fewer than 5 steps a byte.
const REPORTS_PER_KIB: usize = 200;

pub(super) struct Tree<'a> {
    source: &'a str,
    entries: Vec<Entry>,
}

struct Entry {
    kind: &'static str,
    field: &'static str,
    bytes: Range<usize>,
    /// The position after its last descendant.
    end: usize,
}

/// A named node.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    tree: &'a Tree<'a>,
    position: usize,
}

impl<'a> Tree<'a> {
    pub(super) fn parse(source: &'a str, language: Language) -> Result<Self, &'static str> {
        if source.len() > MAX_BYTES {
            return Err("it is larger than 8 MiB");
        }
        let grammar = grammar(language);
        let mut parser = Parser::new();
        parser.set_language(grammar).map_err(|_| "its grammar does not load")?;
        // Recovery from syntax errors can take quadratic time.
        let mut reports_left = (source.len() / 1024 + 8) * REPORTS_PER_KIB;
        let mut report = |_: &ParseState| {
            reports_left = reports_left.saturating_sub(1);
            if reports_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let mut read = |at: usize, _| source.as_bytes().get(at..).unwrap_or_default();
        let parsed = parser.parse_with_options(
            &mut read,
            None,
            Some(ParseOptions::new().progress_callback(&mut report)),
        );
        Ok(Self {
            source,
            entries: flatten(&parsed.ok_or("it takes too long to parse")?, grammar)?,
        })
    }

    pub(super) fn root(&'a self) -> Node<'a> {
        Node { tree: self, position: 0 }
    }

    pub(super) fn comments(&'a self) -> impl Iterator<Item = Node<'a>> {
        self.root().descendants().filter(|it| it.kind() == "comment")
    }
}

fn grammar(language: Language) -> &'static tree_sitter::Language {
    static GRAMMARS: std::sync::LazyLock<[tree_sitter::Language; 5]> =
        std::sync::LazyLock::new(|| {
            use tree_sitter_typescript::{LANGUAGE_TSX, LANGUAGE_TYPESCRIPT};
            [
                tree_sitter_python::LANGUAGE,
                tree_sitter_javascript::LANGUAGE,
                LANGUAGE_TYPESCRIPT,
                LANGUAGE_TSX,
                tree_sitter_bash::LANGUAGE,
            ]
            .map(Into::into)
        });
    &GRAMMARS[match language {
        Language::Python => 0,
        Language::JavaScript => 1,
        Language::TypeScript => 2,
        Language::Tsx => 3,
        Language::Shell | Language::Other => 4,
    }]
}

fn flatten(
    tree: &tree_sitter::Tree,
    grammar: &'static tree_sitter::Language,
) -> Result<Vec<Entry>, &'static str> {
    let (mut entries, mut open, mut cursor) = (Vec::<Entry>::new(), Vec::new(), tree.walk());
    loop {
        let node = cursor.node();
        open.push(node.is_named().then_some(entries.len()));
        if node.is_named() {
            let kind = grammar.node_kind_for_id(node.kind_id()).unwrap_or_default();
            let field = cursor.field_id().and_then(|id| grammar.field_name_for_id(id.get()));
            entries.push(Entry {
                kind,
                field: field.unwrap_or_default(),
                bytes: node.byte_range(),
                end: 0,
            });
        }
        if open.len() > MAX_DEPTH {
            return Err("it is nested more than 400 deep");
        }
        if cursor.goto_first_child() {
            continue;
        }
        loop {
            if let Some(position) = open.pop().flatten() {
                entries[position].end = entries.len();
            }
            if cursor.goto_next_sibling() {
                break;
            }
            if !cursor.goto_parent() {
                return Ok(entries);
            }
        }
    }
}

impl<'a> Node<'a> {
    pub(super) fn kind(self) -> &'static str {
        self.entry().kind
    }

    /// What it is to its parent, or nothing.
    pub(super) fn role(self) -> &'static str {
        self.entry().field
    }

    pub(super) fn start(self) -> usize {
        self.entry().bytes.start
    }

    pub(super) fn text(self) -> &'a str {
        self.tree.source.get(self.entry().bytes.clone()).unwrap_or_default()
    }

    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        let within = move |position: usize| {
            (position < self.entry().end).then_some(Self { position, ..self })
        };
        std::iter::successors(within(self.position + 1), move |child| within(child.entry().end))
    }

    pub(super) fn field(self, role: &str) -> Option<Self> {
        self.children().find(|it| it.role() == role)
    }

    /// Itself and all below it.
    pub(super) fn descendants(self) -> impl Iterator<Item = Self> {
        (self.position..self.entry().end).map(move |position| Self { position, ..self })
    }

    fn entry(self) -> &'a Entry {
        &self.tree.entries[self.position]
    }
}
