//! Moving lanes: into a vector, out of one, and between places in it.
//!
//! Most instructions move bytes only within a *segment* of 16.

use iced_x86::Mnemonic as M;

use super::{Selector, Typed};
use crate::backend::code::{Kind, Value};
use crate::backend::jit::x86::code::Arg::{self, Any, Immediate, Out};
use crate::backend::jit::x86::code::{Instruction, Line, Reg, Shape, Start};
use crate::ir::ScalarOp;
use crate::scalar::Scalar;

const SEGMENT: usize = 16;
/// What makes `vpshufb` clear a byte.
const CLEARED: u8 = 0x80;
/// Those that interleave the lower halves of two segments, and the upper, for each size of lane.
const UNPACK: [[M; 4]; 2] = [
    [M::Vpunpcklbw, M::Vpunpcklwd, M::Vpunpckldq, M::Vpunpcklqdq],
    [M::Vpunpckhbw, M::Vpunpckhwd, M::Vpunpckhdq, M::Vpunpckhqdq],
];

impl Selector<'_> {
    /// A scalar as the start of a vector.
    pub(super) fn in_first_lane(&mut self, scalar: Typed) -> Reg {
        let bytes = scalar.size().max(4);
        if scalar.is_float() {
            return scalar.reg;
        }
        let mnemonic = if bytes == 8 { M::Vmovq } else { M::Vmovd };
        self.emit(Shape::vector(16), mnemonic, &[Out(16), Any(scalar.reg, bytes, bytes)])
    }

    pub(super) fn vector(&mut self, lanes: &[Value], ty: Scalar) -> Reg {
        let like = Typed::new(Reg(0), Kind::Vector(ty, lanes.len()));
        if let Some(constants) = lanes.iter().map(|lane| lane.as_constant()).collect::<Option<Vec<_>>>() {
            let bytes = constants.iter().flat_map(|it| it.bits.to_le_bytes().into_iter().take(ty.size()));
            return self.repeated(like.bytes(), &bytes.collect::<Vec<_>>());
        }
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            let scalar = self.read(lanes[0]);
            return self.broadcast(scalar, like);
        }
        if usize::from(like.used()) > SEGMENT {
            let halves = [0, 1].map(|side| {
                let own = &lanes[side * lanes.len() / 2..][..lanes.len() / 2];
                Typed { reg: self.vector(own, ty), lanes: own.len(), ty }
            });
            return self.join(halves);
        }
        let scalars = self.read_all(lanes);
        let first = self.in_first_lane(scalars[0]);
        scalars[1..].iter().zip(1..).fold(first, |vector, (&scalar, at)| {
            let (mnemonic, from, place) = match ty {
                Scalar::F64 => return self.binary(M::Vunpcklpd, like.with(vector), like.with(scalar.reg)),
                Scalar::F32 => (M::Vinsertps, scalar.any(), at << 4),
                _ => {
                    let mnemonic = [M::Vpinsrb, M::Vpinsrw, M::Vpinsrd, M::Vpinsrq][like.order()];
                    (mnemonic, Any(scalar.reg, like.size().max(4), like.size()), at)
                }
            };
            self.emit(like.shape(), mnemonic, &[Out(16), Arg::Reg(vector, 16), from, Immediate(place)])
        })
    }

    fn broadcast(&mut self, scalar: Typed, like: Typed) -> Reg {
        let mnemonic = [M::Vpbroadcastb, M::Vpbroadcastw, M::Vpbroadcastd, M::Vpbroadcastq][like.order()];
        let from = match self.has_avx512 && !scalar.is_float() {
            true => Any(scalar.reg, like.size().max(4), like.size()),
            false => Any(self.in_first_lane(scalar), 16, like.size()),
        };
        self.emit(like.shape(), mnemonic, &[Out(like.bytes()), from])
    }

    pub(super) fn lane(&mut self, mut vector: Typed, mut lane: usize) -> Reg {
        while usize::from(vector.used()) > SEGMENT {
            let lanes = vector.lanes / 2;
            (vector, lane) = (Typed { reg: self.half(vector, lane / lanes), lanes, ..vector }, lane % lanes);
        }
        let (out, from) = (Out(vector.size().max(4)), vector.register());
        match (vector.is_float(), lane) {
            (true, _) => self.moved_down(vector, lane * vector.ty.size()),
            (false, 0) => self.emit(Shape::GENERAL, if vector.size() == 8 { M::Vmovq } else { M::Vmovd }, &[out, from]),
            (false, _) => {
                let mnemonic = [M::Vpextrb, M::Vpextrw, M::Vpextrd, M::Vpextrq][vector.order()];
                self.emit(Shape::GENERAL, mnemonic, &[out, from, Immediate(lane as i64)])
            }
        }
    }

    fn moved_down(&mut self, segment: Typed, bytes: usize) -> Reg {
        let args = [Out(16), segment.register(), Immediate(bytes as i64)];
        if bytes == 0 { segment.reg } else { self.emit(segment.shape(), M::Vpsrldq, &args) }
    }

    /// The instruction that takes out the upper half of so many bytes, and the one that puts it in.
    fn upper_half(&self, bytes: u8) -> [M; 2] {
        match bytes {
            64 => [M::Vextractf64x4, M::Vinsertf64x4],
            _ if self.has_avx512 => [M::Vextractf32x4, M::Vinsertf32x4],
            _ => [M::Vextractf128, M::Vinsertf128],
        }
    }

    pub(super) fn half(&mut self, vector: Typed, side: usize) -> Reg {
        match vector.used() {
            _ if side == 0 => vector.reg,
            _ if self.is_bits(vector) => {
                let args = [Out(8), Arg::Reg(vector.reg, 8), Immediate(vector.lanes as i64 / 2)];
                self.emit(Shape::MASK, M::Kshiftrq, &args)
            }
            used @ ..=16 => self.moved_down(vector, usize::from(used / 2)),
            used => {
                let args = [Out(used / 2), vector.register(), Immediate(1)];
                self.emit(Shape::vector(used / 2), self.upper_half(used)[0], &args)
            }
        }
    }

    pub(super) fn join(&mut self, halves @ [low, high]: [Typed; 2]) -> Reg {
        if low.lanes >= 8 && self.is_bits(low) && self.is_bits(high) {
            let mnemonic = [M::Kunpckbw, M::Kunpckwd, M::Kunpckdq][(low.lanes / 8).ilog2() as usize];
            return self.on_bits(mnemonic, [high.reg, low.reg]);
        }
        let ([low, high], bytes) = (halves.map(|it| self.expanded(it)), 2 * low.used());
        if usize::from(bytes) <= SEGMENT {
            return self.binary(UNPACK[0][low.used().ilog2() as usize], low, high);
        }
        let args = [Out(bytes), Arg::Reg(low.reg, bytes), high.any(), Immediate(1)];
        self.emit(Shape::vector(bytes), self.upper_half(bytes)[1], &args)
    }

    pub(super) fn shuffle(&mut self, vectors @ [like, _]: [Typed; 2], picks: &[u8]) -> Reg {
        let (size, bytes) = (like.ty.size(), usize::from(like.bytes()));
        let starts = picks.iter().map(|&at| usize::from(at)).map(|at| at / like.lanes * bytes + at % like.lanes * size);
        self.pick_bytes(vectors, starts.flat_map(|start| start..start + size).collect())
    }

    /// `sources` are positions in two whole registers. The bytes past them get whatever is quickest.
    pub(super) fn pick_bytes(&mut self, [mut a, mut b]: [Typed; 2], mut sources: Vec<usize>) -> Reg {
        let (bytes, wanted) = (usize::from(a.bytes()), sources.len());
        let is_single = a.reg == b.reg || sources.iter().all(|source| source / bytes == sources[0] / bytes);
        if is_single {
            (a, b) = if sources[0] < bytes { (a, a) } else { (b, b) };
            sources.iter_mut().for_each(|source| *source %= bytes);
        }
        let follows = |pattern: &dyn Fn(usize) -> usize| sources.iter().copied().eq((0..wanted).map(pattern));
        if follows(&|at| at) {
            return a.reg;
        }
        let unpacked = |side: usize, size: usize, at: usize| {
            let (segment, lane) = (at / SEGMENT * SEGMENT, at % SEGMENT / size);
            lane % 2 * bytes + segment + side * SEGMENT / 2 + lane / 2 * size + at % size
        };
        if let Some(form) = (0..8).find(|form| follows(&|at| unpacked(form / 4, 1 << (form % 4), at))) {
            return self.binary(UNPACK[form / 4][form % 4], a, b);
        }
        if bytes == SEGMENT && follows(&|at| sources[0] + at) {
            return self.emit(a.shape(), M::Vpalignr, &[Out(16), b.register(), a.any(), Immediate(sources[0] as i64)]);
        }
        sources.extend(wanted..bytes);
        let moves_whole = |&size: &usize| {
            sources.chunks(size).all(|lane| lane[0] % size == 0 && lane.iter().copied().eq(lane[0]..lane[0] + size))
        };
        let size = [4, 2].into_iter().find(moves_whole).unwrap_or(1);
        let crosses = sources.iter().enumerate().any(|(at, source)| source % bytes / SEGMENT != at / SEGMENT);
        let lanes: Vec<usize> = sources.iter().step_by(size).map(|source| source / size).collect();
        match (self.has_avx512, size) {
            (true, 2..) if crosses || !is_single => self.permute([a, b], size, &lanes),
            (true, _) if crosses => self.pick_through_words([a, b], &sources),
            (false, 4) if crosses && is_single => self.permute([a, b], size, &lanes),
            (false, 4) if crosses => {
                let [x, y] = [a, b].map(|it| it.with(self.permute([it; 2], size, &lanes)));
                let from_second = lanes.iter().rev().fold(0, |bits, lane| 2 * bits + (lane / lanes.len()) as i64);
                self.emit(a.shape(), M::Vpblendd, &[Out(a.bytes()), x.register(), y.any(), Immediate(from_second)])
            }
            _ => self.pick_by_segments([a, b], &sources),
        }
    }

    /// Any lanes of 16 or 32 bits. Only AVX-512 has the first, or takes two registers.
    fn permute(&mut self, [a, b]: [Typed; 2], size: usize, lanes: &[usize]) -> Reg {
        let indices: Vec<u8> = lanes.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(size)).collect();
        let indices = a.with(self.repeated(a.bytes(), &indices));
        let [single, double] = if size == 2 { [M::Vpermw, M::Vpermt2w] } else { [M::Vpermd, M::Vpermt2d] };
        if a.reg == b.reg {
            return self.binary(single, indices, a);
        }
        let line = Line::new(double, &[Out(a.bytes()), indices.register(), b.any()]);
        self.graph.pure(a.shape(), Instruction::new(Start::Tied(a.reg), [line]))
    }

    /// The union of what `vpshufb` picks from each register, given the source within its segment of each byte.
    fn merge_picks(&mut self, parts: Vec<(Typed, Vec<u8>)>) -> Reg {
        let mut merged: Option<Typed> = None;
        for (vector, picks) in parts.into_iter().filter(|(_, picks)| picks.iter().any(|&it| it != CLEARED)) {
            let picks = vector.with(self.repeated(vector.bytes(), &picks));
            let own = vector.with(self.binary(M::Vpshufb, vector, picks));
            merged = Some(merged.map_or(own, |others| self.logic(ScalarOp::Or, others, own)));
        }
        merged.expect("some byte is picked").reg
    }

    /// The even and the odd bytes are each brought to the right word first.
    fn pick_through_words(&mut self, vectors: [Typed; 2], sources: &[usize]) -> Reg {
        let parts = [0, 1].map(|parity| {
            let words: Vec<usize> = sources[parity..].iter().step_by(2).map(|source| source / 2).collect();
            let pick = |(at, source): (usize, &usize)| {
                if at % 2 == parity { (at % SEGMENT - parity + source % 2) as u8 } else { CLEARED }
            };
            (vectors[0].with(self.permute(vectors, 2, &words)), sources.iter().enumerate().map(pick).collect())
        });
        self.merge_picks(parts.into())
    }

    /// A byte that crosses to the other of two segments comes from a copy that has them swapped.
    fn pick_by_segments(&mut self, vectors: [Typed; 2], sources: &[usize]) -> Reg {
        let (bytes, mut parts) = (sources.len(), Vec::new());
        for (which, vector) in vectors.into_iter().enumerate() {
            let swapped = self.emit(vector.shape(), M::Vpermq, &[Out(32), vector.any(), Immediate(0x4e)]);
            for (vector, crosses) in [(vector, false), (vector.with(swapped), true)] {
                let pick = |(at, source): (usize, &usize)| {
                    let is_own = source / bytes == which && (source % bytes / SEGMENT != at / SEGMENT) == crosses;
                    if is_own { (source % SEGMENT) as u8 } else { CLEARED }
                };
                parts.push((vector, sources.iter().enumerate().map(pick).collect()));
            }
        }
        self.merge_picks(parts)
    }
}
