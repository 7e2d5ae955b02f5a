/** @import { ObjectClass, Track, Video } from "./types.js" */
import { counted } from "./dom.js";

/** A result's classes, videos and tracks, each reachable from the others. */
export class Catalogue {
  /** @param {ObjectClass[]} classes @param {Video[]} videos @param {Map<number, Track>} tracks */
  constructor(classes, videos, tracks) {
    this.classes = new Map(classes.map(entry => [entry.id, entry]));
    this.videos = new Map(videos.map(video => [video.name, video]));
    this.tracks = tracks;
    this.byClass = Map.groupBy(tracks.values(), track => track.class_id);
    this.byVideo = Map.groupBy(tracks.values(), track => track.video);
  }

  /** @param {Track} track */
  classOf(track) {
    return /** @type {ObjectClass} */ (this.classes.get(track.class_id));
  }

  /** @param {ObjectClass} entry */
  members(entry) {
    return this.byClass.get(entry.id) ?? [];
  }

  /** @param {Video} video @returns {[ObjectClass, Track[]][]} */
  classesIn(video) {
    return [...Map.groupBy(this.byVideo.get(video.name) ?? [], track => this.classOf(track))];
  }

  /** @param {Track} track */
  labelOf(track) {
    return `${this.classOf(track).name} #${track.id}`;
  }

  totals() {
    const { classes, tracks, videos } = this;
    return [counted(classes.size, "class"), counted(tracks.size, "track"), counted(videos.size, "video")].join(" · ");
  }

  /** @param {ObjectClass} entry */
  spreadOf(entry) {
    const tracks = this.members(entry);
    const videos = new Set(tracks.map(track => track.video));
    return `id ${entry.id} · ${counted(tracks.length, "track")} in ${counted(videos.size, "video")}`;
  }
}
