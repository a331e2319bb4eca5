-- | Names that JavaScript and TypeScript have other uses for.

type promise [n] = {constructor: [n]i32, to_bytes: i32, to_string: i32, Then: i32}
type array = {data: i32, shape: i32, length: i64}
type error = #then | #constructor i32
type symbol [n] = {name: [n]u8}
type object [n] = {prototype: [n]bool}
type uint8_array = {value_of: u8}
type promise_input = {x: i8}

entry Then [n] (this: promise [n]) : promise [n] = this
entry promises (rows: []array) : []array = rows
entry undefined (e: error) : error = e
entry require [n] (exports: symbol [n]) (_: object [n]) : symbol [n] = exports
entry global_this (bytes: uint8_array) (_: promise_input) : u8 = bytes.value_of
entry to_string (x: i32) : i32 = x + 1
