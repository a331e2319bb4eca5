-- CRC-32 by table and Adler-32 for each block of a file, and a hash tree over them.
-- ==
-- random input { [4194304]u8 } auto output

def crc_table : [256]u32 =
  tabulate 256 \byte -> iterate 8 (\c -> if c & 1 == 1 then 0xedb88320 ^ (c >> 1) else c >> 1) (u32.i64 byte)

def crc32 (bytes: []u8) : u32 =
  !(foldl (\crc byte -> crc_table[i64.u32 ((crc ^ u32.u8 byte) & 0xff)] ^ (crc >> 8)) 0xffffffff bytes)

def adler32 (bytes: []u8) : u32 =
  let (a, b) =
    loop (a, b) = (1, 0) for byte in bytes do
      let a = (a + u32.u8 byte) % 65521
      in (a, (a + b) % 65521)
  in b << 16 | a

def mix (left: u64) (right: u64) : u64 =
  let x = (left ^ (right << 23 | right >> 41)) * 0xbf58476d1ce4e5b9
  in (x ^ (x >> 27)) * 0x94d049bb133111eb

def root (leaves: []u64) : u64 =
  head (loop level = leaves while length level > 1 do
          tabulate (length level / 2) (\i -> mix level[2 * i] level[2 * i + 1]))

entry main [n] (file: [n]u8) : ([]u64, u64) =
  let size = 512
  let count = n / size
  let blocks = unflatten (take (count * size) file)
  let sums = map (\block -> u64.u32 (crc32 block) << 32 | u64.u32 (adler32 block)) blocks
  in (sums, root sums)
