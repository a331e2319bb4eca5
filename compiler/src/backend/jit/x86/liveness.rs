//! Where each value is made and used, and how many registers each loop wants. Nodes are numbered in the order of the text.

use rustc_hash::FxHashMap;

use super::code::{Block, Function, If, Loop, Node, Reg, Shape, What};
use super::registers::Class;

/// A use in a register saves more than one that could be in memory, and one in an inner loop saves more still.
const IN_REGISTER: u32 = 3;
const IN_MEMORY: u32 = 2;
const INNER_TRIPS: u32 = 8;

#[derive(Clone, Default)]
pub struct Life {
    /// A value that paths meet in starts before them. A constant starts at 0.
    pub start: u32,
    /// Its last use, or the end of the outermost loop that has that use and not its start.
    pub end: u32,
    /// The positions of its uses, outside rare code.
    pub uses: Vec<u32>,
    /// The parameter or result that it is given to, whose register suits it.
    pub taker: Option<Reg>,
}

/// What a loop does, outside its rare code.
#[derive(Default)]
pub struct Demand {
    /// The most values of each class that it has made and still needs.
    pub pressure: [usize; 3],
    /// What a register would be worth to each value from outside.
    pub invariants: FxHashMap<Reg, u32>,
    pub has_call: bool,
    pub has_loop: bool,
}

#[derive(Default)]
pub struct Liveness {
    pub lives: Vec<Life>,
    /// By each loop's position.
    pub loops: FxHashMap<u32, Demand>,
    /// The positions of the calls outside rare code.
    pub calls: Vec<u32>,
}

struct Open {
    start: u32,
    rarity: u32,
    demand: Demand,
    /// The values from outside that must last to its end.
    lasting: Vec<Reg>,
}

struct Walk {
    shapes: Vec<Shape>,
    liveness: Liveness,
    position: u32,
    /// How many rare branches are around the present node.
    rarity: u32,
    open: Vec<Open>,
    /// The values that have been made, in order, each with its rarity.
    made: Vec<(Reg, u32)>,
}

impl Liveness {
    /// Also gives the nodes their positions.
    pub fn of(function: &mut Function) -> Self {
        let liveness = Self { lives: vec![Life::default(); function.values.len()], ..Self::default() };
        let shapes = function.values.iter().map(|it| it.0).collect();
        let mut walk = Walk { shapes, liveness, position: 0, rarity: 0, open: Vec::new(), made: Vec::new() };
        walk.block(&mut function.body);
        walk.block(&mut function.clean_up);
        walk.liveness
    }

    pub fn life(&self, reg: Reg) -> &Life {
        &self.lives[reg.index()]
    }

    /// Whether a call comes after a position while a value lives.
    pub fn meets_call(&self, reg: Reg, position: u32) -> bool {
        self.calls.get(self.calls.partition_point(|&call| call <= position)).is_some_and(|&it| it < self.life(reg).end)
    }
}

impl Walk {
    fn make(&mut self, reg: Reg, start: u32) {
        let life = &mut self.liveness.lives[reg.index()];
        (life.start, life.end) = (start, self.position);
        self.made.push((reg, self.rarity));
    }

    fn read(&mut self, reg: Reg, needs_register: bool) {
        let life = &mut self.liveness.lives[reg.index()];
        life.uses.extend((self.rarity == 0).then_some(self.position));
        let outside = self.open.partition_point(|it| it.start < life.start);
        if let Some(outermost) = self.open.get_mut(outside).filter(|it| life.end <= it.start) {
            outermost.lasting.push(reg);
        }
        life.end = self.position;
        let worth = if needs_register { IN_REGISTER } else { IN_MEMORY };
        for (open, trips) in self.open[outside..].iter_mut().rev().zip([1, INNER_TRIPS]) {
            if open.rarity == self.rarity {
                *open.demand.invariants.entry(reg).or_default() += worth * trips;
            }
        }
    }

    fn give(&mut self, values: &[Reg], takers: &[Reg]) {
        values.iter().zip(takers).for_each(|(value, &taker)| self.liveness.lives[value.index()].taker = Some(taker));
    }

    fn block(&mut self, block: &mut Block) {
        for Node { at, what } in &mut block.nodes {
            self.position += 1;
            *at = self.position;
            what.reads(&mut |reg, needs_register| self.read(reg, needs_register));
            match what {
                What::Instruction(_, result) => result.iter().for_each(|&result| self.make(result, *at)),
                What::Call { result, .. } => {
                    self.liveness.calls.extend((self.rarity == 0).then_some(*at));
                    if let Some(open) = self.open.last_mut().filter(|it| it.rarity == self.rarity) {
                        open.demand.has_call = true;
                    }
                    result.iter().for_each(|&result| self.make(result, *at));
                }
                What::If(branch) => self.branch(branch, *at),
                What::Loop(repeated) => self.repeat(repeated, *at),
                What::BreakUnless(..) | What::Fail => {}
            }
        }
        self.position += 1;
        block.end = self.position;
        block.gives.iter().for_each(|&reg| self.read(reg, false));
    }

    fn branch(&mut self, If { sides, results, is_rare, .. }: &mut If, start: u32) {
        for (side, is_rare) in sides.iter_mut().zip([*is_rare, false]) {
            self.rarity += u32::from(is_rare);
            self.block(side);
            self.rarity -= u32::from(is_rare);
            self.give(&side.gives, results);
        }
        results.iter().for_each(|&result| self.make(result, start));
    }

    fn repeat(&mut self, Loop { params, body, results, .. }: &mut Loop, start: u32) {
        self.open.push(Open { start, rarity: self.rarity, demand: Demand::default(), lasting: Vec::new() });
        let first_made = self.made.len();
        self.position += 1;
        params.iter().for_each(|&param| self.make(param, start + 1));
        self.block(body);
        self.give(&body.gives, params);
        let Open { mut demand, lasting, .. } = self.open.pop().expect("it was pushed");
        lasting.iter().for_each(|reg| self.liveness.lives[reg.index()].end = body.end);
        demand.pressure = Class::ALL.map(|class| self.pressure(class, first_made));
        if let Some(outer) = self.open.last_mut().filter(|it| it.rarity == self.rarity) {
            (outer.demand.has_loop, outer.demand.has_call) = (true, outer.demand.has_call || demand.has_call);
        }
        self.liveness.loops.insert(start, demand);
        results.iter().for_each(|&result| self.make(result, start));
    }

    /// The most values of a class that live at once, among those made since some point.
    fn pressure(&self, class: Class, first_made: usize) -> usize {
        let own =
            self.made[first_made..].iter().filter(|it| it.1 == self.rarity && self.shapes[it.0.index()].class == class);
        let mut changes: Vec<(u32, isize)> = Vec::new();
        for &(reg, _) in own {
            let life = self.liveness.life(reg);
            changes.extend([(life.start, 1), (life.end, -1)]);
        }
        changes.sort_unstable();
        let counts = changes.iter().scan(0, |count, (_, change)| {
            *count += change;
            Some(*count)
        });
        counts.max().unwrap_or(0) as usize
    }
}
