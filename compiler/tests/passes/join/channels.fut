-- However few channels a pixel has, all of a picture's are one loop.
entry main (pixels: [][]f32) = map (map (* 2)) pixels
