-- A small global is run as the program is compiled.
def modulus = loop n = 0 for c in "65521" do n * 10 + u32.u8 (c - '0')
entry main (x: u32) = x % modulus
