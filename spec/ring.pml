/* A ring that wraps around, and a reader that drains it, on a machine that reorders as AArch64 may.
 *
 * Two shards share three blocks of two events, so blocks change hands and a slow reader is overrun. The reader must
 * either report the overrun, or have exactly the events that were written.
 *
 * On AArch64 a store becomes visible to all other cores at once, so its model needs one memory only, and freedom in
 * the order of each core's accesses. Here stores wait in a buffer, and leave it in any order that the barriers allow.
 * The loads of one pread come forwards or backwards.
 *
 * -DTABLE        checks the order of a shard's head and its slots instead
 * -DWITNESS      asserts that a reader is never overrun, which must be refuted
 *
 * In src/ledger:
 *   announce         Announce: a release store, then a fence
 *   Writer           Ring::Push, Ring::NextBlock, BlockStock::Trade
 *   Reader           Follower::Collect, Follower::ReadRun
 *   check_tag        Follower::BlockHolds
 *   Scanner          Follower::Scan
 *
 * Broken on purpose, to show that each check can fail:
 *   -DNO_TAG_CHECK        the reader trusts a block that it has read, which gives another shard's event
 *   -DNO_RELEASE          a head may pass the stores before it, which gives an event that is not written yet; a scan that lacks a finished event
 *   -DNO_FENCE            later stores may pass a tag or a head, which gives an overwritten event; a scan that is ahead of the ring
 *   -DNO_ACQUIRE          the reader's last load may pass the others, which gives an overwritten event
 */

#define EVENTS 2 /* In a block. */
#define BLOCKS 3
#define TAG(shard, position) (((position) / EVENTS + 1) * 2 + (shard))
#define EVENT(shard, position) (((position) + 1) * 2 + (shard))
#define COUNT(head) ((head) / 4)
#define BLOCK(head) ((head) % 4)

/* The file's words. */
#define HEAD_AT(shard) (shard)
#define TAG_AT(block) (2 + (block) * 4)
#define PREVIOUS_AT(block) (3 + (block) * 4)
#define EVENT_AT(block, position) (4 + (block) * 4 + (position) % EVENTS)
#define SLOT_AT (2 + BLOCKS * 4)
byte file[SLOT_AT + 1];

byte idle = 2; /* The stock, in the job's private memory. */

/* A core's stores that others cannot see yet, oldest first. */
#define DEPTH 3
typedef Store { byte at; byte value; bit release; bit fenced };
typedef Core { Store pending[DEPTH]; byte count };
Core core[2];
#define PENDING(i) core[shard].pending[i]
#define BLOCKS_LATER(j, i) (j < i && (PENDING(i).release || PENDING(j).fenced || PENDING(j).at == PENDING(i).at))
#define MAY_LEAVE(i) (i < core[shard].count && !BLOCKS_LATER(0, i) && !BLOCKS_LATER(1, i))

hidden byte k;

inline leave(i) {
  d_step {
    MAY_LEAVE(i) ->
    file[PENDING(i).at] = PENDING(i).value;
    for (k : i .. DEPTH - 2) {
      PENDING(k).at = PENDING(k + 1).at; PENDING(k).value = PENDING(k + 1).value;
      PENDING(k).release = PENDING(k + 1).release; PENDING(k).fenced = PENDING(k + 1).fenced
    }
    PENDING(DEPTH - 1).at = 0; PENDING(DEPTH - 1).value = 0; PENDING(DEPTH - 1).release = 0; PENDING(DEPTH - 1).fenced = 0;
    core[shard].count--
  }
}

proctype Buffer(byte shard) {
end: do :: leave(0) :: leave(1) :: leave(2) od
}

/* A release waits for all earlier stores. A fence after a store holds back all later ones. */
inline issue(where, what, is_release, is_fenced) {
  d_step {
    core[shard].count < DEPTH ->
    PENDING(core[shard].count).at = where; PENDING(core[shard].count).value = what;
    PENDING(core[shard].count).release = is_release; PENDING(core[shard].count).fenced = is_fenced;
    core[shard].count++
  }
}

#ifdef NO_RELEASE
#define RELEASE 0
#else
#define RELEASE 1
#endif
#ifdef NO_FENCE
#define FENCE 0
#else
#define FENCE 1
#endif

inline store(where, what) { issue(where, what, 0, 0) }
inline announce(where, what) { issue(where, what, RELEASE, FENCE) }

proctype Writer(byte shard, count, events) {
  byte filled, block = shard;
  do
  :: count < events ->
    if
    :: count > 0 && count % EVENTS == 0 ->
      d_step { core[shard].count == 0 -> filled = block; block = idle; idle = filled } /* An exchange releases. */
      announce(TAG_AT(block), TAG(shard, count));
      store(PREVIOUS_AT(block), filled);
      filled = 0
    :: else
    fi;
    store(EVENT_AT(block, count), EVENT(shard, count));
    announce(HEAD_AT(shard), (count + 1) * 4 + block);
    count++;
#ifdef TABLE
    store(SLOT_AT, count) /* Stands for the event's changes to the table. */
#endif
  :: else -> break
  od
}

/* What a copy of the table rests on in ledger.pml: a scan sees all events but the last before its first head, and
 * none beyond its second. */
proctype Scanner() {
  byte first, scanned;
  first = COUNT(file[HEAD_AT(0)]);
  scanned = file[SLOT_AT];
  assert(first <= scanned + 1 && scanned <= COUNT(file[HEAD_AT(0)]))
}

/* Goes to `overrun` unless the block still holds the position. */
inline check_tag(which, place) {
#ifdef NO_TAG_CHECK
  skip
#else
  if
  :: file[TAG_AT(which)] != TAG(0, place) -> goto overrun
  :: else
  fi
#endif
}

/* Drains shard 0, again and again. It has no statement that can block. */
proctype Reader() {
  byte position, head, block, previous, start, end, after;
  bool wrong;

#define LOAD(p) wrong = wrong || file[EVENT_AT(block, p)] != EVENT(0, p)
again:
  head = file[HEAD_AT(0)];
  if
  :: COUNT(head) == position -> goto done
  :: else
  fi;
#ifdef NO_ACQUIRE
  after = file[HEAD_AT(0)]; /* The last load overtakes those of the events. */
#endif
  atomic { block = BLOCK(head); end = COUNT(head) }
  do
  :: end > position ->
    start = ((end - 1) / EVENTS * EVENTS > position -> (end - 1) / EVENTS * EVENTS : position);
    if
    :: previous = file[PREVIOUS_AT(block)]; LOAD(start); LOAD(end - 1)
    :: LOAD(end - 1); LOAD(start); previous = file[PREVIOUS_AT(block)]
    fi;
    if
    :: TAG(0, position) == TAG(0, COUNT(head) - 1) -> break
    :: else
    fi;
    check_tag(block, start);
    d_step { block = previous; end = start; previous = 0; start = 0 }
  :: else -> break
  od;

  /* A shard that has not filled the block cannot have given it up. */
#ifndef NO_ACQUIRE
  after = file[HEAD_AT(0)];
#endif
  if
  :: TAG(0, COUNT(after)) != TAG(0, COUNT(head) - 1) -> check_tag(BLOCK(head), COUNT(head) - 1)
  :: else
  fi;
  assert(!wrong);
  goto done;

overrun:
#ifdef WITNESS
  assert(false);
#endif
done:
  atomic { position = COUNT(head); head = 0; block = 0; previous = 0; start = 0; end = 0; after = 0; wrong = false }
  goto again
}

init {
  atomic {
    file[TAG_AT(0)] = TAG(0, 0); file[TAG_AT(1)] = TAG(1, 0);
    run Buffer(0); run Writer(0, 0, 5);
#ifdef TABLE
    run Scanner()
#else
    run Buffer(1); run Writer(1, EVENTS, EVENTS + 1); run Reader()
#endif
  }
}
