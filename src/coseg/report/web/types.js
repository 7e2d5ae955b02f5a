// The shapes of what Python sends, in `report/overview.py`.

/** @typedef {[piece: number, start: number, stop: number]} Span */
/** @typedef {number[][]} Outlines Each is x, y, x, y and so on. */
/** @typedef {{id: number, name: string, colour: number[], offers: string[]}} ObjectClass */

/**
 * @typedef {object} Track
 * @property {number} id
 * @property {string} video
 * @property {number} class_id
 * @property {number} confidence
 * @property {boolean} reviewed
 * @property {Span[]} spans
 * @property {string} thumbnail
 */

/**
 * @typedef {object} Video
 * @property {string} name
 * @property {string} key
 * @property {number} length
 * @property {[index: number, seconds: number][]} clock
 * @property {number} width
 * @property {number} height
 * @property {boolean} reviewed
 */

/** @typedef {{start: number, stop: number, path: string, layers: [firstPiece: number, script: string][]}} Excerpt */
/** @typedef {Video & {excerpts: Excerpt[], paths: [track: number, points: number[]][]}} ReportVideo */

export {};
