//! Building a function. An instruction with no effect is made once, and ahead of every loop that it doesn't depend on.

use rustc_hash::FxHashMap;

use super::code::{Block, Instruction, Node, Origin, Reg, Shape, What};
use super::registers::Class;
use crate::backend::jit::recording::Symbol;

/// The constants that follow a routine's code, each aligned to its size.
#[derive(Default)]
pub struct Pool {
    pub bytes: Vec<u8>,
    /// The offsets of the addresses that linking fills in.
    pub symbols: Vec<(usize, Symbol)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Plain,
    Rare,
    Loop,
}

/// A block that is being filled.
struct Open {
    nodes: Vec<Node>,
    /// No other block has this.
    number: u32,
    /// The depths of the loops that an instruction may be moved out of, outermost first. Nothing leaves rare code.
    loops: std::ops::Range<usize>,
}

#[derive(Default)]
pub struct Graph {
    pub values: Vec<(Shape, Origin)>,
    pub pool: Pool,
    /// The depth and the number of the block that each value was made in.
    blocks: Vec<(usize, u32)>,
    open: Vec<Open>,
    /// The depth of each open loop's body.
    loops: Vec<usize>,
    blocks_begun: u32,
    /// The key of a load has the number of times that memory may have changed before it.
    numbered: FxHashMap<(Instruction, Shape, Option<u32>), Reg>,
    changes: u32,
    constants: FxHashMap<(Vec<u8>, Class), Reg>,
    symbols: FxHashMap<Symbol, Reg>,
    frame_addresses: FxHashMap<i32, Reg>,
}

impl Graph {
    pub fn begin(&mut self, scope: Scope) {
        // A later iteration sees what this one stores.
        self.changes += u32::from(scope == Scope::Loop);
        self.loops.extend((scope == Scope::Loop).then_some(self.open.len()));
        let first = self.open.last().filter(|_| scope != Scope::Rare).map_or(self.loops.len(), |it| it.loops.start);
        self.blocks_begun += 1;
        self.open.push(Open { nodes: Vec::new(), number: self.blocks_begun, loops: first..self.loops.len() });
    }

    pub fn end(&mut self, gives: Vec<Reg>) -> Block {
        let Open { nodes, .. } = self.open.pop().expect("a block was begun");
        self.loops.pop_if(|depth| *depth == self.open.len());
        let height = nodes.iter().flat_map(|it| it.what.blocks()).map(|inner| inner.height + 1).max().unwrap_or(0);
        Block { nodes, gives, height, end: 0 }
    }

    fn value_at(&mut self, depth: usize, shape: Shape, origin: Origin) -> Reg {
        self.values.push((shape, origin));
        self.blocks.push((depth, self.open[depth].number));
        Reg(self.values.len() as u32 - 1)
    }

    /// A value that the present block gets by other means than an instruction.
    pub fn value(&mut self, shape: Shape) -> Reg {
        self.value_at(self.open.len() - 1, shape, Origin::Computed)
    }

    pub fn shape(&self, reg: Reg) -> Shape {
        self.values[reg.index()].0
    }

    pub fn origin(&self, reg: Reg) -> Origin {
        self.values[reg.index()].1
    }

    /// How many blocks are around the one that makes a value.
    pub fn depth(&self, reg: Reg) -> usize {
        self.blocks[reg.index()].0
    }

    /// Whether a value is made before the innermost loop, if there is one.
    pub fn is_invariant(&self, reg: Reg) -> bool {
        self.loops.last().is_some_and(|&depth| self.depth(reg) < depth)
    }

    pub fn push(&mut self, what: What) {
        self.changes += u32::from(matches!(what, What::Call { .. } | What::Instruction(_, None)));
        self.open.last_mut().expect("a block was begun").nodes.push(Node { at: 0, what });
    }

    /// The result of an instruction that reads no memory.
    pub fn pure(&mut self, shape: Shape, instruction: Instruction) -> Reg {
        let (mut deepest, here) = (0, self.open.len() - 1);
        instruction.reads(&mut |reg, _| deepest = deepest.max(self.depth(reg)));
        let loops = &self.loops[self.open[here].loops.clone()];
        let depth = loops.get(loops.partition_point(|&depth| depth <= deepest)).map_or(here, |depth| depth - 1);
        self.numbered(depth, (instruction, shape, None))
    }

    /// The result of one that does.
    pub fn load(&mut self, shape: Shape, instruction: Instruction) -> Reg {
        self.numbered(self.open.len() - 1, (instruction, shape, Some(self.changes)))
    }

    fn numbered(&mut self, depth: usize, key: (Instruction, Shape, Option<u32>)) -> Reg {
        let is_visible = |reg: &&Reg| {
            let (depth, number) = self.blocks[reg.index()];
            self.open.get(depth).is_some_and(|block| block.number == number)
        };
        if let Some(&known) = self.numbered.get(&key).filter(is_visible) {
            return known;
        }
        let result = self.value_at(depth, key.1, Origin::Computed);
        self.open[depth].nodes.push(Node { at: 0, what: What::Instruction(key.0.clone(), Some(result)) });
        self.numbered.insert(key, result);
        result
    }

    fn pooled(&mut self, bytes: &[u8]) -> usize {
        let offset = self.pool.bytes.len().next_multiple_of(bytes.len());
        self.pool.bytes.resize(offset, 0);
        self.pool.bytes.extend(bytes);
        offset
    }

    /// There are as many bytes as a register of the class has.
    pub fn constant(&mut self, class: Class, bytes: Vec<u8>) -> Reg {
        let key = (bytes, class);
        if let Some(&known) = self.constants.get(&key) {
            return known;
        }
        let origin = Origin::Constant(self.pooled(&key.0) as i32, key.0[..].try_into().ok().map(i64::from_le_bytes));
        let constant = self.value_at(0, Shape { class, bytes: key.0.len() as u8 }, origin);
        *self.constants.entry(key).or_insert(constant)
    }

    pub fn integer(&mut self, value: i64) -> Reg {
        self.constant(Class::General, value.to_le_bytes().into())
    }

    pub fn as_integer(&self, reg: Reg) -> Option<i64> {
        if let Origin::Constant(_, integer) = self.origin(reg) { integer } else { None }
    }

    pub fn symbol(&mut self, symbol: &Symbol) -> Reg {
        if let Some(&known) = self.symbols.get(symbol) {
            return known;
        }
        let offset = self.pooled(&[0; 8]);
        self.pool.symbols.push((offset, symbol.clone()));
        let address = self.value_at(0, Shape::GENERAL, Origin::Constant(offset as i32, None));
        *self.symbols.entry(symbol.clone()).or_insert(address)
    }

    pub fn frame_address(&mut self, offset: i32) -> Reg {
        if let Some(&known) = self.frame_addresses.get(&offset) {
            return known;
        }
        let address = self.value_at(0, Shape::GENERAL, Origin::Frame(offset));
        *self.frame_addresses.entry(offset).or_insert(address)
    }
}
