package idjoin

// Alike reports whether two texts are one id, perhaps in two spellings, as 7 and 7.0 are.
func Alike(a, b string) bool { return a == b || usualSpelling(a) == usualSpelling(b) }
