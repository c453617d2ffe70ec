use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use ptx_toolchain::{Cache, Digest, Hasher};

use crate::fake::{Machine, files_under};

fn key(number: u8) -> Digest {
    Hasher::new("test").field([number]).finish()
}

fn file_of(cache: &Cache, number: u8) -> std::path::PathBuf {
    let name = key(number).to_string();
    files_under(cache.folder()).into_iter().find(|path| path.ends_with(&name[2..])).unwrap()
}

#[test]
fn any_damage_is_a_miss_and_can_be_repaired() {
    let machine = Machine::new();
    let cache = machine.cache().unwrap();
    cache.put(key(0), &[b"cubin", b""]);
    cache.put(key(1), &[b"other", b""]);
    let (path, other) = (file_of(&cache, 0), fs::read(file_of(&cache, 1)).unwrap());
    let whole = fs::read(&path).unwrap();
    let cuts = (0..whole.len()).map(|length| whole[..length].to_vec());
    let flips = (0..whole.len()).map(|at| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat());
    for damaged in cuts.chain(flips).chain([other]) {
        fs::write(&path, damaged).unwrap();
        assert_eq!(cache.get(key(0)), None);
    }
    cache.put(key(0), &[b"cubin", b""]);
    assert_eq!(cache.get(key(0)), Some(vec![b"cubin".to_vec(), Vec::new()]));
}

#[test]
fn the_least_recently_used_go_first() {
    let machine = Machine::new();
    let cache = machine.cache().unwrap().with_limit(5500);
    for number in 0..5 {
        cache.put(key(number), &[&[number; 1000]]);
        let file = File::options().write(true).open(file_of(&cache, number)).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(number.into())).unwrap();
    }
    cache.get(key(0)).unwrap();
    cache.put(key(5), &[&[5; 1000]]);
    cache.put(key(6), &[&[6; 6000]]);
    let kept: Vec<u8> = (0..7).filter(|&number| cache.get(key(number)).is_some()).collect();
    assert_eq!(kept, [0, 3, 4, 5]);
}

#[test]
fn parallel_users_see_whole_entries_within_the_limit() {
    let machine = Machine::new();
    let cache = machine.cache().unwrap().with_limit(40_000);
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let cache = &cache;
            scope.spawn(move || {
                for number in (0..100).map(|step| (step + thread * 7) % 30) {
                    cache.put(key(number), &[&[number; 3000]]);
                    assert!(cache.get(key(number)).is_none_or(|parts| parts == [[number; 3000]]));
                }
            });
        }
    });
    assert!((3000..=40_000).contains(&cache.usage().bytes), "{:?}", cache.usage());
}

#[test]
fn what_a_killed_writer_left_is_evicted() {
    let machine = Machine::new();
    let cache = machine.cache().unwrap().with_limit(3000);
    cache.put(key(0), &[b""]);
    let leftover = file_of(&cache, 0).with_file_name(".ptxkit-left");
    fs::write(&leftover, [0; 2500]).unwrap();
    fs::write(cache.folder().join("entries-v2/size"), "cut").unwrap();
    cache.put(key(1), &[&[1; 1000]]);
    assert!(!leftover.exists() && cache.get(key(1)).is_some());
}

#[test]
fn entries_of_the_earlier_format_are_deleted() {
    let machine = Machine::new();
    let cache = machine.cache().unwrap();
    let old = cache.folder().join("entries-v1");
    fs::create_dir_all(old.join("ab")).unwrap();
    fs::write(old.join("ab/cd"), "cubin").unwrap();
    cache.put(key(0), &[b""]);
    assert!(!old.exists() && cache.get(key(0)).is_some());
}

#[test]
fn a_cache_that_cannot_be_written_just_misses() {
    let machine = Machine::new();
    fs::write(machine.path("file"), "").unwrap();
    let cache = Cache::new(machine.path("file/cache"));
    cache.put(key(0), &[b"x"]);
    assert_eq!((cache.get(key(0)), cache.usage().entries), (None, 0));
}

#[test]
fn clearing_leaves_everything_else() {
    let machine = Machine::new();
    let cache = machine.cache().unwrap();
    cache.clear().unwrap();
    cache.put(key(0), &[b"x"]);
    let tool = machine.script("home/.cache/ptxkit/toolchains/tool", "");
    assert_eq!(cache.usage().entries, 1);
    cache.clear().unwrap();
    assert_eq!(files_under(cache.folder()), [tool]);
}

#[test]
fn variables_move_bound_and_turn_off_the_cache() {
    let env = Machine::new().env.with("PTX_CACHE_DIR", "elsewhere").with("PTX_CACHE_SIZE", "3M");
    let cache = Cache::from_env(&env).unwrap().unwrap();
    assert_eq!((cache.folder().to_str(), cache.limit()), (Some("elsewhere"), 3 << 20));
    assert!(Cache::from_env(&env.clone().with("PTX_NO_CACHE", "1")).unwrap().is_none());
    assert!(Cache::from_env(&env.with("PTX_CACHE_SIZE", "big")).is_err());
}
