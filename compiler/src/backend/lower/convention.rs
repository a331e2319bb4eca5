//! How a function's routine takes its arguments and gives its results.

use super::side::Processor;
use crate::backend::code::{CodeBuilder, Kind, Routine, Value};

/// With more arguments and results than this, they go through cells. A call would keep them all alive at once, which
/// costs a register allocator time that grows with the square of their number.
const MOST_DIRECT: usize = 128;

pub(super) struct Convention {
    params: Vec<Kind>,
    results: Vec<Kind>,
    processor: Processor,
}

fn store(code: &mut dyn CodeBuilder, cells: Value, kinds: &[Kind], values: &[Value]) {
    kinds.iter().zip(values).enumerate().for_each(|(at, (&kind, &value))| code.store_cell(cells, at, kind, value));
}

fn load(code: &mut dyn CodeBuilder, cells: Value, kinds: &[Kind]) -> Vec<Value> {
    kinds.iter().enumerate().map(|(at, &kind)| code.load_cell(cells, at, kind)).collect()
}

impl Convention {
    pub fn new(params: Vec<Kind>, results: Vec<Kind>, processor: Processor) -> Self {
        Self { params, results, processor }
    }

    /// Whether the routine's only parameter is cells, which have its arguments and then get its results.
    fn uses_cells(&self) -> bool {
        self.processor == Processor::Cpu && self.params.len() + self.results.len() > MOST_DIRECT
    }

    pub fn declare(&self, code: &mut dyn CodeBuilder, name: &str) -> Routine {
        match self.processor {
            _ if self.uses_cells() => code.declare(name, &[Kind::Cells], &[]),
            Processor::Cpu => code.declare(name, &self.params, &self.results),
            Processor::Gpu => code.device().declare_on_device(name, &self.params, &self.results),
        }
    }

    pub fn call(&self, code: &mut dyn CodeBuilder, routine: Routine, arguments: &[Value]) -> Vec<Value> {
        if !self.uses_cells() {
            return code.call(routine, arguments);
        }
        let cells = code.scratch(Kind::Cells, self.params.len().max(self.results.len()));
        store(code, cells, &self.params, arguments);
        code.call(routine, &[cells]);
        load(code, cells, &self.results)
    }

    /// Begins the routine, and gives its arguments and any cells that they came in.
    pub fn begin(&self, code: &mut dyn CodeBuilder, routine: Routine) -> (Vec<Value>, Option<Value>) {
        let params = code.begin_routine(routine, 0);
        if self.uses_cells() { (load(code, params[0], &self.params), Some(params[0])) } else { (params, None) }
    }

    pub fn end(&self, code: &mut dyn CodeBuilder, cells: Option<Value>, results: &[Value]) {
        let Some(cells) = cells else { return code.end_routine(results) };
        store(code, cells, &self.results, results);
        code.end_routine(&[]);
    }
}
