//go:build !purego

// These follow belowPortably and reachingPortably line by line. Each goes from the last nodes
// to the first, and shifts their verdicts into AX.

#include "go_asm.h"
#include "textflag.h"

DATA constants<>+0(SB)/4, $(100.0)
DATA constants<>+4(SB)/4, $(100.002) // and the slack
DATA constants<>+8(SB)/4, $0x7fffffff // all but the sign
DATA constants<>+12(SB)/4, $150
GLOBL constants<>(SB), RODATA|NOPTR, $16

// func belowAVX2(free *[64]int64, amount int64) uint64
TEXT ·belowAVX2(SB), NOSPLIT, $0-24
	MOVQ         free+0(FP), SI
	VPBROADCASTQ amount+8(FP), Y1
	MOVQ         $60, CX

four:
	VPCMPGTQ  (SI)(CX*8), Y1, Y0
	VMOVMSKPD Y0, DX
	SHLQ      $4, AX
	ORQ       DX, AX
	SUBQ      $4, CX
	JGE       four

	VZEROUPPER
	MOVQ AX, ret+16(FP)
	RET

#define WHOLE          Y4
#define WHOLE_OR_SO    Y5
#define UNSIGNED       Y6
#define NEUTRAL        Y7
#define SCORED_CPU     Y8
#define SCORED_MEMORY  Y9
#define HALF_CPU       Y10
#define HALF_MEMORY    Y11
#define OFFSET         Y12
#define SIGN           Y13
#define FIT_WEIGHT     Y14
#define BALANCE_WEIGHT Y15

// POINTS turns the percentages that would be taken into what they score.
#define POINTS(taken) \
	VMINPS      WHOLE, taken, taken \
	VFMADD213PS OFFSET, SIGN, taken \
	VCVTTPS2DQ  taken, taken

// func shortAVX2(p *Probe, b *Block, score int32) uint64
TEXT ·shortAVX2(SB), NOSPLIT, $0-32
	MOVQ         p+0(FP), DI
	MOVQ         b+8(FP), SI
	MOVL         score+16(FP), DX
	VMOVD        DX, X3
	VPBROADCASTD X3, Y3
	VBROADCASTSS constants<>+0(SB), WHOLE
	VBROADCASTSS constants<>+4(SB), WHOLE_OR_SO
	VBROADCASTSS constants<>+8(SB), UNSIGNED
	VBROADCASTSS constants<>+12(SB), NEUTRAL
	VBROADCASTSS Probe_scoredCPU(DI), SCORED_CPU
	VBROADCASTSS Probe_scoredMemory(DI), SCORED_MEMORY
	VBROADCASTSS Probe_halfCPU(DI), HALF_CPU
	VBROADCASTSS Probe_halfMemory(DI), HALF_MEMORY
	VBROADCASTSS Probe_offset(DI), OFFSET
	VBROADCASTSS Probe_sign(DI), SIGN
	VBROADCASTSS Probe_fitWeight(DI), FIT_WEIGHT
	VBROADCASTSS Probe_balanceWeight(DI), BALANCE_WEIGHT
	MOVQ         $56, CX

eight:
	// fit
	VMOVUPS     Block_scoredCPU(SI)(CX*4), Y0
	VMOVUPS     Block_scoredMemory(SI)(CX*4), Y1
	VFMADD231PS Block_perCPU(SI)(CX*4), SCORED_CPU, Y0
	VFMADD231PS Block_perMemory(SI)(CX*4), SCORED_MEMORY, Y1
	POINTS(Y0)
	POINTS(Y1)
	VPADDD      Y1, Y0, Y0
	VPSRAD      $1, Y0, Y0

	// lean
	VMOVUPS      Block_lean(SI)(CX*4), Y1
	VFMADD231PS  Block_perCPU(SI)(CX*4), HALF_CPU, Y1
	VFNMADD231PS Block_perMemory(SI)(CX*4), HALF_MEMORY, Y1

	// balance
	VANDPS     UNSIGNED, Y1, Y1
	VSUBPS     Y1, WHOLE_OR_SO, Y1
	VCVTTPS2DQ Y1, Y1
	VPSUBD     Block_evenness(SI)(CX*4), NEUTRAL, Y2
	VPADDD     Y2, Y1, Y1
	VPSRAD     $1, Y1, Y1

	// bound
	VPMULLD   FIT_WEIGHT, Y0, Y0
	VPMULLD   BALANCE_WEIGHT, Y1, Y1
	VPADDD    Y1, Y0, Y0
	VMOVDQU   Y0, Probe_Bounds(DI)(CX*4)
	VPCMPGTD  Y0, Y3, Y0
	VMOVMSKPS Y0, DX
	SHLQ      $8, AX
	ORQ       DX, AX
	SUBQ      $8, CX
	JGE       eight

	VZEROUPPER
	MOVQ AX, ret+24(FP)
	RET
