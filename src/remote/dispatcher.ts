import dispatcher from './dispatcher.sh';

/** The most that one request may return on each of stdout and stderr. */
export const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;

/** One byte more tells the controller that the output was cut off. */
export const DISPATCHER = dispatcher(MAX_OUTPUT_BYTES + 1);
