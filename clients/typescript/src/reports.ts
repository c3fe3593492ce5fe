import { create } from "@bufbuild/protobuf";
import { areMany, type Items } from "./batch.js";
import * as pb from "./gen/index.js";
import type { CallOptions } from "./scope.js";
import { choice, type Fields, podRef } from "./values.js";

const causes = {
  nodeBusy: pb.RejectionCause.NODE_BUSY,
  nodeFault: pb.RejectionCause.NODE_FAULT,
  podFault: pb.RejectionCause.POD_FAULT,
};

export interface ConfirmOptions extends CallOptions {
  /** Whether the pods can serve. The default is true. */
  ready?: boolean;
}

/** Why a pod could not be started. */
export interface Rejection {
  /** Whose fault it was. The default is `"nodeBusy"`, which is nobody's. */
  cause?: keyof typeof causes | pb.RejectionCause;
  /** What went wrong, for people. */
  message?: string;
}

export function rejection({ cause = "nodeBusy", message }: Rejection): pb.Rejection {
  return create(pb.RejectionSchema, { cause: choice("cause", causes, cause), message });
}

type Report = Fields<typeof pb.PodReportSchema>;

/** The answers to a placement, which a client and a source give alike. */
export abstract class Reporter<Result> {
  /** Tells berth what became of assignments. The other methods make the reports from placements. */
  abstract report(reports: Items<Report>, options?: CallOptions): Promise<Result>;

  /** Says that pods run. With `ready: false`, they cannot serve until they are confirmed again without it. */
  confirm(placements: Items<pb.Placement>, options: ConfirmOptions = {}): Promise<Result> {
    return this.#answer(placements, options, () => ({
      outcome: pb.Outcome.RUNNING,
      notReady: options.ready === false,
    }));
  }

  /** Says that pods could not be started. Those that were submitted wait for another node. */
  reject(placements: Items<pb.Placement>, options: CallOptions & Rejection = {}): Promise<Result> {
    return this.#answer(placements, options, () => ({ outcome: pb.Outcome.REJECTED, rejection: rejection(options) }));
  }

  /** Says that pods have stopped, as after an eviction, and must run again. */
  stopped(placements: Items<pb.Placement>, options?: CallOptions): Promise<Result> {
    return this.#answer(placements, options, () => ({ outcome: pb.Outcome.STOPPED }));
  }

  /** Says that evicting pods will not be stopped. */
  refuse(placements: Items<pb.Placement>, options?: CallOptions): Promise<Result> {
    return this.#answer(placements, options, (each) => ({
      outcome: pb.Outcome.REFUSED,
      evictionId: each.eviction?.id,
    }));
  }

  /** Says that pods have the size that their `resize` asked for. */
  resized(placements: Items<pb.Placement>, options?: CallOptions): Promise<Result> {
    return this.#answer(placements, options, (each) => ({ outcome: pb.Outcome.RESIZED, resizeId: each.resize?.id }));
  }

  async #answer(
    placements: Items<pb.Placement>,
    options: CallOptions | undefined,
    answer: (placement: pb.Placement) => Report,
  ): Promise<Result> {
    const report = (each: pb.Placement) => ({ pod: podRef(each), assignmentId: each.assignmentId, ...answer(each) });
    return this.report(areMany(placements) ? Array.from(placements, report) : report(placements), options);
  }
}
