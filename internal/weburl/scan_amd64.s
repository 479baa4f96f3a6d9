//go:build !purego

#include "textflag.h"

// A loop that ends with the host or the URL ends at a place that the processor cannot guess. So this does the same
// work for all URLs of a usual length, in blocks of 16 bytes. A block that would pass the end is moved back to LAST.

#define RAW   SI
#define LAST  DI
#define START R8
#define PLAIN R9 // a bit for each byte of the URL that is known to be plain
#define AT    R10

#define SPLAT(bytes, into) \
	MOVL   $bytes, AX \
	MOVD   AX, into   \
	PSHUFD $0, into, into

// LOAD leaves the block's place in CX and its bytes in X0.
#define LOAD(from, offset) \
	LEAQ    offset(from), CX \
	CMPQ    CX, LAST         \
	CMOVQGT LAST, CX         \
	MOVOU   (RAW)(CX*1), X0

// A range is tested by moving its last byte to 127, and comparing with what then comes before its first.
#define MARK_PLAIN(offset) \
	LOAD(START, offset) \
	MOVO     X0, X1     \
	MOVO     X0, X2     \
	PADDB    X8, X0     \
	PCMPGTB  X9, X0     \
	PADDB    X10, X1    \
	PCMPGTB  X11, X1    \
	PCMPEQB  X12, X2    \
	POR      X1, X0     \
	PANDN    X0, X2     \
	PMOVMSKB X2, AX     \
	SHLQ     CX, AX     \
	ORQ      AX, PLAIN

#define FIND_FRAGMENT(offset) \
	LOAD(AT, offset) \
	PCMPEQB X13, X0  \
	POR     X0, X3

// func scan(raw string, start int) (end int, hasFragment bool)
TEXT ·scan(SB), NOSPLIT, $0-33
	MOVQ raw_base+0(FP), RAW
	MOVQ raw_len+8(FP), LAST
	SUBQ $16, LAST
	MOVQ start+16(FP), START

	SPLAT(0x05050505, X8)  // 127 - 'z'
	SPLAT(0x65656565, X9)  // 127 - 26 letters
	SPLAT(0x46464646, X10) // 127 - '9'
	SPLAT(0x72727272, X11) // 127 - 13 bytes from '-' to '9'
	SPLAT(0x2f2f2f2f, X12) // '/', which is among those
	SPLAT(0x23232323, X13) // '#'

	XORL PLAIN, PLAIN
	MARK_PLAIN(0)
	MARK_PLAIN(16)
	MARK_PLAIN(32)
	MOVQ START, CX
	NOTQ PLAIN
	SHRQ CX, PLAIN
	BSFQ PLAIN, AX
	ADDQ START, AX
	MOVQ AX, end+24(FP)

	XORL AT, AT
	PXOR X3, X3

more:
	FIND_FRAGMENT(0)
	FIND_FRAGMENT(16)
	FIND_FRAGMENT(32)
	FIND_FRAGMENT(48)
	FIND_FRAGMENT(64)
	FIND_FRAGMENT(80)
	FIND_FRAGMENT(96)
	FIND_FRAGMENT(112)
	SUBQ $-128, AT
	CMPQ CX, LAST
	JLT  more

	PMOVMSKB X3, AX
	TESTL    AX, AX
	SETNE    hasFragment+32(FP)
	RET
