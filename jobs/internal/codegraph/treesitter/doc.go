// Package treesitter finds the definitions and uses in Python, JavaScript, TypeScript, Java and Rust. It knows their
// syntax and no types, so it records each use by its name and what stands before it.
package treesitter
