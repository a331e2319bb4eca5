-- Every program starts with this file open.

open import "soacs"
open import "array"
open import "math"
open import "functional"
open import "ad"

def r32 (x: i32) : f32 = f32.i32 x
def t32 (x: f32) : i32 = i32.f32 x
def r64 (x: i32) : f64 = f64.i32 x
def t64 (x: f64) : i32 = i32.f64 x
def not (x: bool) : bool = !x

-- | The value, about which the optimiser may assume nothing.
def opaque 't (x: t) : t = #[opaque] x

-- | The value, after printing it to the context's log.
def trace 't (x: t) : t = #[trace(trace)] x

-- | The value. Only an interpreter would stop here.
def break 't (x: t) : t = x
