/** Keeps the head and the tail of a stream of any length. */
export class BoundedOutput {
  private readonly half: number;
  private readonly head: Buffer[] = [];
  private readonly tail: Buffer[] = [];
  private headLength = 0;
  private tailLength = 0;
  private total = 0;

  constructor(maxBytes: number) {
    this.half = Math.ceil(maxBytes / 2);
  }

  add(chunk: Buffer): void {
    this.total += chunk.length;
    const forHead = chunk.subarray(0, this.half - this.headLength);
    if (forHead.length > 0) this.head.push(forHead);
    this.headLength += forHead.length;
    if (forHead.length === chunk.length) return;
    this.tail.push(chunk.subarray(forHead.length));
    this.tailLength += chunk.length - forHead.length;
    for (let oldest = this.tail[0]; oldest && this.tailLength - oldest.length >= this.half; oldest = this.tail[0]) {
      this.tail.shift();
      this.tailLength -= oldest.length;
    }
  }

  get dropped(): number {
    return Math.max(0, this.total - 2 * this.half);
  }

  /** Everything, provided that nothing was dropped. */
  bytes(): Buffer {
    return Buffer.concat([...this.head, ...this.tail]);
  }

  /** Bytes that are not UTF-8 become U+FFFD. */
  text(): string {
    if (this.dropped === 0) return this.bytes().toString();
    const tail = Buffer.concat(this.tail).subarray(-this.half);
    return `${Buffer.concat(this.head)}\n[... ${this.dropped} bytes of output dropped ...]\n${tail}`;
  }
}
