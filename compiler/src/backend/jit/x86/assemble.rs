//! From lines of assembly to bytes, by iced-x86.

use cranelift_codegen::binemit::Reloc;
use iced_x86::{Code, Encoder, EncodingKind, Instruction, Mnemonic, OpKind, Register};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::graph::Pool;
use crate::backend::jit::machine::{Compiled, Relocation};
use crate::backend::target::TARGETS;

const POOL_ALIGNMENT: usize = 64;
/// A short loop that starts at such a boundary is fetched in one piece.
const LOOP_ALIGNMENT: usize = 32;
/// Instructions of 1 to 8 bytes that do nothing.
const PADDING: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Register(Register),
    /// A base of `rip` stands for the pool. The address of `lea` has no bytes.
    Memory {
        base: Register,
        index: Register,
        scale: u8,
        displacement: i32,
        bytes: u8,
    },
    Immediate(i64),
    Label(Label),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Assembly {
    pub mnemonic: Mnemonic,
    pub operands: SmallVec<[Operand; 4]>,
    /// The lanes to write, and whether the others become zero.
    pub mask: Option<(Register, bool)>,
}

#[derive(Clone, Debug)]
pub enum Item {
    Line(Assembly),
    Label(Label),
    /// An innermost loop starts here.
    Align,
}

/// One way to encode a mnemonic: an opcode, and how its immediate is extended.
type Form = (Code, OpKind);

impl Operand {
    pub fn stack(displacement: i32, bytes: u8) -> Self {
        Self::Memory { base: Register::RSP, index: Register::None, scale: 1, displacement, bytes }
    }

    pub fn pool(displacement: i32, bytes: u8) -> Self {
        Self::Memory { base: Register::RIP, index: Register::None, scale: 1, displacement, bytes }
    }

    /// One that stands for all those which have the same forms.
    fn typical(self) -> Self {
        // The first register of a kind has short forms of its own, and those from 16 on need EVEX.
        let typical =
            |it: Register| it.base() + [0, 1, 16].into_iter().rfind(|&n| n <= it.number() as u32).unwrap_or(0);
        match self {
            Self::Register(register) if register.is_gpr8() && register != Register::AL => Self::Register(Register::CL),
            Self::Register(register) => Self::Register(typical(register)),
            Self::Memory { index, bytes, .. } => {
                let index = if index.is_vector_register() { typical(index) } else { Register::None };
                Self::Memory { base: Register::RAX, index, scale: 1, displacement: 0, bytes }
            }
            Self::Immediate(1) => self,
            Self::Immediate(value) => {
                let bounds = [i8::MAX.into(), u8::MAX.into(), i16::MAX.into(), i32::MAX.into(), u32::MAX.into()];
                let bound = bounds.into_iter().find(|&it: &i64| value.max(!value) <= it).unwrap_or(i64::MAX);
                Self::Immediate(if value < 0 { !bound } else { bound })
            }
            Self::Label(_) => Self::Label(Label(0)),
        }
    }
}

impl Item {
    pub fn line(mnemonic: Mnemonic, operands: &[Operand]) -> Self {
        Self::Line(Assembly { mnemonic, operands: operands.into(), mask: None })
    }
}

impl Assembly {
    /// Its jumps and its addresses in the pool are left for [`assemble`] to mend.
    fn in_form(&self, (code, immediate): Form) -> Instruction {
        let mut instruction = Instruction::new();
        instruction.set_code(code);
        for (&operand, at) in self.operands.iter().zip(0..) {
            match operand {
                Operand::Register(register) => instruction.set_op_register(at, register),
                Operand::Memory { base, index, scale, displacement, .. } => {
                    instruction.set_op_kind(at, OpKind::Memory);
                    instruction.set_memory_base(base);
                    instruction.set_memory_index(index);
                    instruction.set_memory_index_scale(scale.into());
                    instruction.set_memory_displacement64(i64::from(displacement) as u64);
                    instruction.set_memory_displ_size(u32::from(displacement != 0));
                }
                Operand::Immediate(value) => {
                    instruction.set_op_kind(at, immediate);
                    instruction.set_immediate_i64(at, value);
                }
                Operand::Label(_) => instruction.set_op_kind(at, OpKind::NearBranch64),
            }
        }
        if let Some((mask, zeroes)) = self.mask {
            instruction.set_op_mask(mask);
            instruction.set_zeroing_masking(zeroes);
        }
        instruction
    }

    /// The shortest form that takes its operands. The encoder is the judge of which registers an opcode takes.
    fn find_form(&self, has_evex: bool) -> Option<Form> {
        use OpKind::*;
        let value = self.operands.iter().find_map(|it| if let &Operand::Immediate(it) = it { Some(it) } else { None });
        let immediates: &[OpKind] = match value {
            None => &[Immediate8],
            Some(-0x80..0x80) => {
                &[Immediate8, Immediate8to16, Immediate8to32, Immediate8to64, Immediate16, Immediate32, Immediate32to64]
            }
            Some(0..0x100) => &[Immediate8, Immediate16, Immediate32, Immediate32to64],
            Some(-0x8000..0x8000) => &[Immediate16, Immediate32, Immediate32to64],
            Some(-0x8000_0000..0x8000_0000) => &[Immediate32, Immediate32to64],
            Some(0..0x1_0000_0000) => &[Immediate32, Immediate64],
            Some(_) => &[Immediate64],
        };
        let bytes = self
            .operands
            .iter()
            .find_map(|it| if let &Operand::Memory { bytes, .. } = it { Some(bytes) } else { None });
        let mut encoder = Encoder::new(64);
        let length = |form: Form| {
            let instruction = self.in_form(form);
            let suits = instruction.op_count() as usize == self.operands.len()
                && bytes.is_none_or(|bytes| instruction.memory_size().size() == usize::from(bytes))
                && if instruction.encoding() == EncodingKind::EVEX { has_evex } else { self.mask.is_none() }
                && !(instruction.is_jcc_short() || instruction.is_jmp_short());
            Some((suits.then(|| encoder.encode(&instruction, 0).ok())??, form))
        };
        let forms =
            opcodes()[self.mnemonic as usize].iter().flat_map(|&code| immediates.iter().map(move |&it| (code, it)));
        forms.filter_map(length).min_by_key(|it| it.0).map(|it| it.1)
    }
}

/// Those of each mnemonic.
fn opcodes() -> &'static [Vec<Code>] {
    static OPCODES: std::sync::LazyLock<Vec<Vec<Code>>> = std::sync::LazyLock::new(|| {
        let mut opcodes = vec![Vec::new(); Mnemonic::values().len()];
        Code::values().for_each(|code| opcodes[code.mnemonic() as usize].push(code));
        opcodes
    });
    &OPCODES
}

/// Fills the tables that are made on first use. A process that forked in the middle of that would wait for ever.
pub fn prepare() {
    _ = (opcodes(), Encoder::new(64));
}

/// The code, and then the pool.
pub fn assemble(items: &[Item], pool: Pool, target: usize) -> Result<Compiled, String> {
    let (mut encoder, mut forms, mut position) = (Encoder::new(64), FxHashMap::default(), 0);
    // Each reference has the position of its four bytes, which count as if their target were at 0.
    // One with no label is to the pool.
    let (mut labels, mut references) = (FxHashMap::default(), Vec::new());
    for item in items {
        match item {
            Item::Label(label) => _ = labels.insert(*label, position),
            Item::Align => {
                while position % LOOP_ALIGNMENT != 0 {
                    let padding = PADDING[(LOOP_ALIGNMENT - position % LOOP_ALIGNMENT).min(PADDING.len()) - 1];
                    padding.iter().for_each(|&byte| encoder.write_u8(byte));
                    position += padding.len();
                }
            }
            Item::Line(line) => {
                let typical = Assembly {
                    operands: line.operands.iter().map(|it| it.typical()).collect(),
                    mask: line.mask.map(|(_, zeroes)| (Register::K1, zeroes)),
                    ..*line
                };
                let form = forms.entry(typical).or_insert_with_key(|it| it.find_form(TARGETS[target].has_predicates));
                let instruction = line.in_form(form.ok_or_else(|| format!("there is no instruction {line:?}"))?);
                let length = encoder.encode(&instruction, position as u64).map_err(|cause| cause.to_string())?;
                references.extend(line.operands.iter().find_map(|operand| match *operand {
                    Operand::Label(label) => Some((position + length - 4, Some(label))),
                    Operand::Memory { base: Register::RIP, .. } => {
                        Some((position + encoder.get_constant_offsets().displacement_offset(), None))
                    }
                    _ => None,
                }));
                position += length;
            }
        }
    }
    let (mut bytes, start) = (encoder.take_buffer(), position.next_multiple_of(POOL_ALIGNMENT));
    for (at, label) in references {
        let distance = bytes[at..].first_chunk_mut().expect("it was encoded");
        *distance = (i32::from_le_bytes(*distance) + label.map_or(start, |it| labels[&it]) as i32).to_le_bytes();
    }
    bytes.resize(start, 0);
    bytes.extend(pool.bytes);
    let relocation = |offset: usize| Relocation { offset: (start + offset) as u32, kind: Reloc::Abs8, addend: 0 };
    let calls = pool.symbols.into_iter().map(|(offset, symbol)| (relocation(offset), symbol)).collect();
    Ok(Compiled { bytes, alignment: POOL_ALIGNMENT as u32, calls })
}
