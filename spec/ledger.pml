/* The ledger's locks, table, ring and reader.
 *
 * There are two shards. Addresses 0 and 2 belong to shard 0, and address 1 to shard 1. Each statement is one access to
 * shared memory, so other threads, the reader and death can come between any two.
 *
 * -DREADER       checks the reader against a writer that may die; otherwise three threads contend for the locks
 * -DWITNESS      asserts that two threads are never in different shards at once, which must be refuted
 *
 * In src/ledger:
 *   allocate, fill   Writer::Allocate, Shard::Allocate
 *   release, remove  Writer::Free, Shard::Free
 *   SHARD            WriterState::ShardOf, for an opaque pool. Any other pool has one shard, as addresses 0 and 2 do.
 *   push             Ring::Push
 *   grow             SharedArray::Append, File::Allocate
 *   describe         Writer::Describe: find, let go, intern, lock again, compare the generation
 *   clear_pool       WriterState::Empty. RecordFailure takes the same locks, and OpenWindow and ReadWindow the shards' alone.
 *   load_kernel      Writer::LoadKernel, and the other callers of WriterState::Note
 *   Reader           Follower::Scan, Follower::Replay
 *
 * Broken on purpose, to show that each check can fail:
 *   -DREVERSED_ORDER      a shard's lock is taken before the catalog's, which gives a deadlock
 *   -DNO_SECOND_CHECK     describe ignores the generation, which gives a stale label
 *   -DTABLE_BEFORE_EVENT  the slot is written before the head moves, which gives a wrong copy
 *   -DNO_REPLAY           the reader takes the last event as finished, which gives a wrong copy
 *   -DONE_LOCK            the shards share a lock, which gives no state with two threads inside
 */

#define SHARD(address) ((address) % 2)
#define SLOT(shard, index) ((shard) * 2 + (index))
#define AT(shard, position) ((shard) * 8 + (position))
/* A table as one number, in which a lost, doubled or mislabelled buffer shows. */
#define DIGEST(address, generation, label) (((generation) * 2 + (label)) * ((address) == 2 -> 40 : 1))
#ifdef ONE_LOCK
#define SHARD_LOCK(shard) shard_lock[0]
#else
#define SHARD_LOCK(shard) shard_lock[shard]
#endif

mtype = { ALLOCATE, FREE, DESCRIBE };
typedef Event { mtype kind; byte slot; byte address };
typedef Slot { byte generation; byte address; bit label };

/* The file. */
Event ring[16];
byte head[2];
Slot slots[4];
byte slot_count[2];

/* The job's private memory. */
bit catalog_lock, shard_lock[2], names_lock, file_lock;
byte slot_of[3]; /* The index: a slot's number plus one. */
bit taken[4];

/* Only for the checks. */
short truth[16]; /* A shard's table after each number of events. */
byte inside, finished;
bool dead;

inline lock(it) { atomic { it == 0 -> it = 1 } }
inline unlock(it) { it = 0 }

inline enter(shard) {
  atomic {
    SHARD_LOCK(shard) == 0 -> SHARD_LOCK(shard) = 1;
    inside++;
#ifdef WITNESS
    assert(inside < 2)
#endif
  }
}
inline leave(shard) { atomic { inside--; SHARD_LOCK(shard) = 0; s = 0; i = 0 } }

inline grow() { lock(file_lock); unlock(file_lock) }

/* The event has happened once the head moves. */
inline push(event_kind, event_address, change) {
  d_step {
    ring[AT(s, head[s])].kind = event_kind;
    ring[AT(s, head[s])].slot = i;
    ring[AT(s, head[s])].address = event_address
  }
  d_step { truth[AT(s, head[s] + 1)] = truth[AT(s, head[s])] + change; head[s]++ }
}

inline fill(a, new_generation) {
  slots[SLOT(s, i)].generation = new_generation;
  slots[SLOT(s, i)].address = a;
  slots[SLOT(s, i)].label = 0
}

inline allocate(a) {
  enter(SHARD(a));
  d_step { s = SHARD(a); i = (taken[SLOT(s, 0)] -> 1 : 0); taken[SLOT(s, i)] = 1; assert(slot_of[a] == 0) }
  if
  :: i == slot_count[s] -> grow(); slot_count[s]++
  :: else
  fi;
#ifdef TABLE_BEFORE_EVENT
  fill(a, head[s] + 1);
  push(ALLOCATE, a, DIGEST(a, head[s] + 1, 0));
#else
  push(ALLOCATE, a, DIGEST(a, head[s] + 1, 0));
  fill(a, head[s]);
#endif
  slot_of[a] = i + 1;
  leave(SHARD(a))
}

/* The shard's lock is held. */
inline remove(a) {
  if
  :: slot_of[a] != 0 ->
    d_step { s = SHARD(a); i = slot_of[a] - 1 }
    push(FREE, a, -DIGEST(a, slots[SLOT(s, i)].generation, slots[SLOT(s, i)].label));
    slots[SLOT(s, i)].generation = 0;
    d_step { slot_of[a] = 0; taken[SLOT(s, i)] = 0 }
  :: else
  fi
}

inline release(a) { enter(SHARD(a)); remove(a); leave(SHARD(a)) }

#define GENERATION(a) (slot_of[a] == 0 -> 0 : slots[SLOT(SHARD(a), slot_of[a] - 1)].generation)
#ifdef NO_SECOND_CHECK
#define STILL_THERE(a) (GENERATION(a) != 0)
#else
#define STILL_THERE(a) (GENERATION(a) == meant)
#endif

/* With a label that is not yet interned. The bit stands for the buffer's facts. */
inline describe(a) {
  enter(SHARD(a));
  meant = GENERATION(a);
  leave(SHARD(a));
  if
  :: meant != 0 ->
    lock(names_lock); grow(); unlock(names_lock);
    enter(SHARD(a));
    if
    :: STILL_THERE(a) ->
      d_step { s = SHARD(a); i = slot_of[a] - 1; assert(slots[SLOT(s, i)].generation == meant) }
      push(DESCRIBE, a, DIGEST(a, 0, 1));
      slots[SLOT(s, i)].label = 1
    :: else
    fi;
    leave(SHARD(a))
  :: else
  fi
}

inline clear_pool() {
  lock(catalog_lock);
  lock(shard_lock[0]); lock(shard_lock[1]);
  remove(0); remove(2); remove(1);
  unlock(shard_lock[0]); unlock(shard_lock[1]);
  unlock(catalog_lock)
}

inline load_kernel() {
#ifdef REVERSED_ORDER
  lock(shard_lock[0]); lock(catalog_lock); grow();
#else
  lock(catalog_lock); grow(); lock(shard_lock[0]);
#endif
  unlock(shard_lock[0]); unlock(catalog_lock)
}

active proctype Reuser() provided (!dead) {
  byte s, i;
  allocate(0); release(0); allocate(0);
  finished++
}

active proctype Labeller() provided (!dead) {
  byte s, i, meant;
  allocate(2); describe(0);
#ifndef READER
  load_kernel();
#endif
  finished++
}

#ifndef READER
#define PROCESSES 3
active proctype Closer() {
  byte s, i;
  allocate(1); clear_pool();
  finished++
}
#else
#define PROCESSES 2
bool copied;
active proctype Death() { dead = true }

/* Copies shard 0. It has no statement that can block. */
active proctype Reader() {
  byte position, end, count, i;
  Slot copy[2];
  short digest;

#ifdef NO_REPLAY
  position = head[0];
#else
  position = (head[0] > 0 -> head[0] - 1 : 0);
#endif
  count = slot_count[0];
  do
  :: i < count ->
    copy[i].address = slots[i].address;
    copy[i].generation = slots[i].generation;
    d_step { copy[i].label = slots[i].label; i++ }
  :: else -> break
  od;
  atomic {
    end = head[0]; /* Events before the head never change, so replaying them needs no steps of its own. */
    do
    :: position < end ->
      i = ring[position].slot;
      if
      :: ring[position].kind == ALLOCATE ->
        copy[i].generation = position + 1; copy[i].address = ring[position].address; copy[i].label = 0
      :: ring[position].kind == FREE -> copy[i].generation = 0
      :: ring[position].kind == DESCRIBE -> copy[i].label = 1
      fi;
      position++
    :: else -> break
    od;
    for (i : 0 .. 1) {
      digest = digest + (copy[i].generation == 0 -> 0 : DIGEST(copy[i].address, copy[i].generation, copy[i].label));
      copy[i].generation = 0; copy[i].address = 0; copy[i].label = 0
    }
    assert(digest == truth[end]);
    digest = 0; position = 0; end = 0; count = 0; copied = true
  }
}
#endif

#define LIVE(n) (slots[n].generation == 0 -> 0 : DIGEST(slots[n].address, slots[n].generation, slots[n].label))

/* Runs when nothing else can. */
active proctype Judge() {
  timeout ->
#ifdef READER
  assert(copied);
#endif
  assert(dead || finished == PROCESSES);
  assert(dead || (LIVE(0) + LIVE(1) == truth[head[0]] && LIVE(2) + LIVE(3) == truth[AT(1, head[1])]))
}
