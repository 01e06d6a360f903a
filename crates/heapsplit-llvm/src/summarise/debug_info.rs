//! Copying debug locations into a summary. Each metadata node is read once, however many calls
//! lead to it.

use heapsplit_decide::limits::MAX_NESTING;
use heapsplit_decide::{FileIndex, Location, LocationIndex, Source, SourceIndex, Summary};
use rustc_hash::FxHashMap;

use crate::locations::LocationNode;
use crate::metadata::field_node;
use crate::module::Call;
use crate::{Error, Module};

pub(crate) struct DebugInfo<'m> {
    module: &'m Module<'m>,
    /// For each node, 1 more than the index of its location, or 0 if it has not been read.
    locations: Vec<u32>,
    /// For each location, how many frames it stands for.
    depths: Vec<u16>,
    scopes: FxHashMap<u32, Scope>,
    files: FxHashMap<u32, FileIndex>,
    /// The nodes that wait for the one that they were inlined at, innermost first.
    pending: Vec<(u32, LocationNode)>,
}

/// The function that holds a scope, and the scope's own file if it is a block.
type Scope = (SourceIndex, Option<FileIndex>);

impl<'m> DebugInfo<'m> {
    /// It must be given the same summary every time, and nothing else may add locations to that.
    pub fn new(module: &'m Module<'m>) -> Self {
        Self {
            module,
            locations: vec![0; module.nodes.len()],
            depths: Vec::new(),
            scopes: FxHashMap::default(),
            files: FxHashMap::default(),
            pending: Vec::new(),
        }
    }

    /// Adds the call's location, with each one that it was inlined at.
    pub fn location(
        &mut self,
        call: &Call,
        to: &mut Summary,
    ) -> Result<Option<LocationIndex>, Error> {
        let (mut next, mut outer) = (call.location, None);
        self.pending.clear();
        while let Some(node) = next.filter(|_| self.pending.len() < MAX_NESTING) {
            if let Some(&known @ 1..) = self.locations.get(node as usize) {
                outer = Some(LocationIndex::new(known - 1));
                break;
            }
            let Some(read) = self.module.location_node(node) else {
                break;
            };
            self.pending.push((node, read));
            next = read.inlined_at;
        }
        if self.pending.len() + self.depth(outer) >= MAX_NESTING {
            let problem = format!(
                "this call is inlined {MAX_NESTING} deep or more, or in a cycle; compile with less inlining"
            );
            return Err(Error::at(self.module.text, call.start as usize, problem));
        }
        while let Some((node, read)) = self.pending.pop() {
            let (source, file) = self.scope(read.scope, to);
            let location = Location::new(source, read.line, read.column);
            let location = file.map_or(location, |it| location.file(it));
            let index = to.add_location(outer.map_or(location, |it| location.inlined_at(it)));
            self.depths.push(self.depth(outer) as u16 + 1);
            self.locations[node as usize] = index.index() as u32 + 1;
            outer = Some(index);
        }
        Ok(outer)
    }

    /// How many frames a location stands for.
    pub fn depth(&self, location: Option<LocationIndex>) -> usize {
        location.map_or(0, |it| self.depths[it.index()].into())
    }

    /// Adds the function that holds a scope. If none does, that is one with no name.
    pub fn scope(&mut self, scope: u32, to: &mut Summary) -> Scope {
        let (mut blocks, mut next) = (Vec::new(), Some(scope));
        let mut found = loop {
            let Some(node) = next.filter(|_| blocks.len() < MAX_NESTING) else {
                break (to.add_source(Source::new("", 0)), None);
            };
            if let Some(&known) = self.scopes.get(&node) {
                break known;
            }
            if self.module.node_kind(node) == b"DISubprogram" {
                let own = (self.subprogram(node, to), None);
                self.scopes.insert(node, own);
                break own;
            }
            let [outer, file] = self.module.fields(node, ["scope", "file"]).map(field_node);
            blocks.push((node, file));
            next = outer;
        };
        for (node, file) in blocks.into_iter().rev() {
            found.1 = file.map(|it| self.file(it, to));
            self.scopes.insert(node, found);
        }
        found
    }

    fn subprogram(&mut self, node: u32, to: &mut Summary) -> SourceIndex {
        let module = self.module;
        let [symbol, name, line, file] =
            module.fields(node, ["linkageName", "name", "line", "file"]);
        let source = Source::new(
            module.field_text(symbol.or(name)),
            module.field_number(line),
        )
        .name(module.field_text(name));
        match field_node(file).map(|it| self.file(it, to)) {
            Some(file) => to.add_source(source.file(file)),
            None => to.add_source(source),
        }
    }

    fn file(&mut self, node: u32, to: &mut Summary) -> FileIndex {
        *self.files.entry(node).or_insert_with(|| {
            let fields = self.module.fields(node, ["directory", "filename"]);
            let [folder, name] = fields.map(|it| self.module.field_text(it));
            to.add_file(folder, name)
        })
    }
}
