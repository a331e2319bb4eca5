-- Functions on functions.

def id '^a (x: a) : a = x
def const '^a '^b (x: a) (_: b) : a = x
def (|>) '^a '^b (x: a) (f: a -> b) : b = f x
def (<|) '^a '^b (f: a -> b) (x: a) : b = f x
def (>->) '^a '^b '^c (first: a -> b) (second: b -> c) (x: a) : c = second (first x)
def (<-<) '^a '^b '^c (second: b -> c) (first: a -> b) (x: a) : c = second (first x)
def flip '^a '^b '^c (f: a -> b -> c) (y: b) (x: a) : c = f x y
def curry '^a '^b '^c (f: (a, b) -> c) (x: a) (y: b) : c = f (x, y)
def uncurry '^a '^b '^c (f: a -> b -> c) (pair: (a, b)) : c = f pair.0 pair.1

def iterate 'a (times: i32) (step: a -> a) (start: a) : a = loop state = start for _i < times do step state
def iterate_while 'a (go_on: a -> bool) (step: a -> a) (start: a) : a = loop state = start while go_on state do step state
def iterate_until 'a (done: a -> bool) (step: a -> a) (start: a) : a = loop state = start while !(done state) do step state
