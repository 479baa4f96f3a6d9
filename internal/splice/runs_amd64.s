//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// These are the loops of runs.go. Their speed is set by how soon the next tag is known, and by mispredicted branches.
// So they load the next tag both as if after a literal and as if after a copy, and choose by a conditional move, which
// the Go compiler does not do for a value that leads to an address.

#define TAG    AX
#define PACKED SI // address of the element
#define PLAIN  DI // its position in the decoded bytes
#define TABLE  R8
#define OFFSET BX
#define LENGTH CX

// func decodeRun(d *decoder)
TEXT ·decodeRun(SB), NOSPLIT, $0-8
	MOVQ d+0(FP), DX
	LEAQ ·tags(SB), TABLE
	MOVQ decoder_packed(DX), PACKED
	MOVQ (decoder_stop+position_packed)(DX), R10
	ADDQ PACKED, R10                            // R10: the address to stop at
	ADDQ (decoder_at+position_packed)(DX), PACKED
	MOVQ (decoder_at+position_plain)(DX), PLAIN
	MOVQ (decoder_stop+position_plain)(DX), R11    // R11: the position to stop at
	MOVQ decoder_plain(DX), R9                  // R9: the decoded bytes
	MOVQ decoder_reach(DX), R12                 // R12: the reach
	CMPQ PACKED, R10
	JGE  done
	CMPQ PLAIN, R11
	JGE  done
	MOVBLZX (PACKED), TAG

	PCALIGN $32
loop:
	MOVL    1(PACKED), OFFSET
	ANDL    tagTable_mask(TABLE)(TAG*4), OFFSET
	ORL     tagTable_high(TABLE)(TAG*4), OFFSET
	CMPL    OFFSET, tagTable_least(TABLE)(TAG*4)
	JCS     done
	MOVQ    PLAIN, R13                          // R13: the source, as a position and then as an address
	SUBQ    OFFSET, R13
	JCS     done
	CMPQ    R13, R12
	CMOVQLT R13, R12
	ADDQ    R9, R13
	MOVL    tagTable_length(TABLE)(TAG*4), LENGTH
	MOVL    tagTable_size(TABLE)(TAG*4), R14

	LEAQ    1(PACKED), BX
	MOVL    TAG, DX
	SHRL    $2, TAG
	ANDL    $3, DX
	MOVBLZX 2(PACKED)(TAG*1), R15
	MOVBLZX 1(PACKED)(DX*1), TAG
	CMOVLEQ R15, TAG
	CMOVQEQ BX, R13
	ADDQ    R14, PACKED

	MOVOU (R13), X0
	MOVOU 16(R13), X1
	MOVOU X0, (R9)(PLAIN*1)
	MOVOU X1, 16(R9)(PLAIN*1)
	CMPL  LENGTH, $32
	JHI   long

copied:
	CMPL DX, $const_copy4
	JEQ  far

next:
	ADDQ LENGTH, PLAIN
	CMPQ PACKED, R10
	JGE  done
	CMPQ PLAIN, R11
	JLT  loop

done:
	MOVQ d+0(FP), DX
	SUBQ decoder_packed(DX), PACKED
	MOVQ PACKED, (decoder_at+position_packed)(DX)
	MOVQ PLAIN, (decoder_at+position_plain)(DX)
	MOVQ R12, decoder_reach(DX)
	RET

long:
	MOVOU 32(R13), X0
	MOVOU 48(R13), X1
	MOVOU X0, 32(R9)(PLAIN*1)
	MOVOU X1, 48(R9)(PLAIN*1)
	JMP   copied

far:
	MOVBLZX (PACKED), TAG // a copy4 is a byte longer than was guessed
	JMP     next

// func shiftRun(s *shifter)
TEXT ·shiftRun(SB), NOSPLIT, $32-8
	MOVQ s+0(FP), DX
	LEAQ ·tags(SB), TABLE
	MOVQ shifter_packed(DX), PACKED
	MOVQ PACKED, base-8(SP)
	MOVQ (shifter_stop+position_packed)(DX), R10
	ADDQ PACKED, R10
	MOVQ R10, stopPacked-16(SP)
	MOVQ (shifter_stop+position_plain)(DX), R10
	MOVQ R10, stopPlain-24(SP)
	MOVQ shifter_here(DX), R10
	MOVQ R10, here-32(SP)
	ADDQ (shifter_at+position_packed)(DX), PACKED
	MOVQ (shifter_at+position_plain)(DX), PLAIN
	MOVQ shifter_patched(DX), R9
	SUBQ PACKED, R9                             // R9: from an element to its patched form
	MOVQ shifter_removed(DX), R10               // R10: the counts of removed bytes
	MOVQ shifter_doubts(DX), R11                // R11: the next free doubt
	CMPQ PACKED, stopPacked-16(SP)
	JGE  done
	MOVBLZX (PACKED), TAG

	PCALIGN $32
loop:
	MOVL  tagTable_length(TABLE)(TAG*4), LENGTH
	TESTL LENGTH, LENGTH
	JEQ   done
	ADDQ  PLAIN, LENGTH                         // now the position of the next element
	CMPQ  LENGTH, stopPlain-24(SP)
	JGT   done

	MOVL tagTable_mask(TABLE)(TAG*4), R12
	MOVL 1(PACKED), OFFSET
	ANDL R12, OFFSET
	ORL  tagTable_high(TABLE)(TAG*4), OFFSET
	MOVQ PACKED, R13
	SUBQ base-8(SP), R13
	MOVQ R13, position_packed(R11)
	MOVQ PLAIN, position_plain(R11)
	SUBQ OFFSET, PLAIN
	SHRQ $const_granuleBits, PLAIN
	MOVL (R10)(PLAIN*4), R13                    // R13: removed before the source
	MOVQ LENGTH, PLAIN

	LEAQ    position__size(R11), R14
	TESTL   R13, R13
	CMOVQMI R14, R11

	ADDL OFFSET, R13
	SUBL here-32(SP), R13
	XORL OFFSET, R13                            // R13: the bits of the offset that change
	ANDL R13, R12
	SHLQ $8, R12
	SHRL $3, R13
	ANDL tagTable_inTag(TABLE)(TAG*4), R13
	ORQ  R13, R12
	XORQ (PACKED), R12
	MOVQ R12, (PACKED)(R9*1)

	MOVL    tagTable_size(TABLE)(TAG*4), R14
	MOVL    TAG, DX
	SHRL    $2, TAG
	ANDL    $3, DX
	MOVBLZX 2(PACKED)(TAG*1), R15
	MOVBLZX 1(PACKED)(DX*1), TAG
	CMOVLEQ R15, TAG
	ADDQ    R14, PACKED
	CMPL    DX, $const_copy4
	JEQ     far

next:
	CMPQ PACKED, stopPacked-16(SP)
	JLT  loop

done:
	MOVQ s+0(FP), DX
	SUBQ base-8(SP), PACKED
	MOVQ PACKED, (shifter_at+position_packed)(DX)
	MOVQ PLAIN, (shifter_at+position_plain)(DX)
	SUBQ shifter_doubts(DX), R11
	SHRQ $4, R11                                // a place has 16 bytes
	MOVQ R11, shifter_doubted(DX)
	RET

far:
	MOVBLZX (PACKED), TAG
	JMP     next
