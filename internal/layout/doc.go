// Package layout has no code. Its test keeps imports pointing one way:
//
//	front ──► control ──► store, blob
//	             │ nodeproto
//	           node
//	             │ guestproto
//	           guest
//
// local and client reach all of that only through the API, and server wires it together.
package layout
