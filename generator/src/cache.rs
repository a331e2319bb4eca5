//! The user's cache: folders named by a hash, of which the most recently used are kept.

use std::cmp::Reverse;
use std::env;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};

use crate::{Error, Progress, Result};

const VARIABLE: &str = "BINDGEN_FUT_CACHE";
const KEY_BYTES: usize = 16;

/// In each entry. Its date is that of the last use, and whoever uses the entry holds a shared lock on it.
const USED: &str = "used";

/// A hash of texts.
pub(crate) fn key<'t>(texts: impl IntoIterator<Item = &'t str>) -> String {
    let mut hasher = Sha256::new();
    for text in texts {
        hasher.update((text.len() as u64).to_le_bytes());
        hasher.update(text);
    }
    hasher.finalize()[..KEY_BYTES].iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) struct Cache {
    root: PathBuf,
}

/// A kind of entry, and how many of them are kept.
#[derive(Clone, Copy)]
pub(crate) struct Shelf {
    pub(crate) name: &'static str,
    pub(crate) capacity: usize,
    /// The files without which an entry is no use. A program that cleans up old files may remove only some.
    pub(crate) essentials: &'static [&'static str],
}

/// A folder that stays for as long as this does.
pub(crate) struct Entry {
    pub(crate) folder: PathBuf,
    _used: File,
}

/// The right to change the cache, which one process has at a time.
pub(crate) struct Writer<'c> {
    cache: &'c Cache,
    lock: File,
}

impl Cache {
    pub(crate) fn of_user() -> Result<Self> {
        Self::open(&Self::root_of_user()?)
    }

    pub(crate) fn root_of_user() -> Result<PathBuf> {
        let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let base =
            set("XDG_CACHE_HOME").filter(|it| it.is_absolute()).or_else(|| Some(env::home_dir()?.join(".cache")));
        let root = set(VARIABLE).or_else(|| Some(base?.join("bindgen-fut")));
        root.ok_or_else(|| Error::new(format!("there is no home folder for a cache; set {VARIABLE}")))
    }

    /// A cache within this one. Its writers don't wait for those of the rest.
    #[cfg(feature = "jit")]
    pub(crate) fn part(&self, name: &str) -> Result<Self> {
        Self::open(&self.root.join(name))
    }

    #[cfg(feature = "jit")]
    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// An unused path for a folder, from which a file can be renamed into an entry. Its user removes it, and one that a
    /// power cut has left goes after a day.
    #[cfg(feature = "jit")]
    pub(crate) fn scratch_path(&self) -> Result<PathBuf> {
        let Self { root } = self.part("scratch")?;
        let age = |found: &fs::DirEntry| found.metadata().ok()?.modified().ok()?.elapsed().ok();
        for found in fs::read_dir(&root).into_iter().flatten().flatten() {
            if age(&found).is_some_and(|age| age.as_secs() > 24 * 60 * 60) {
                _ = fs::remove_dir_all(found.path());
            }
        }
        Ok(root.join(format!("{}-{:016x}", std::process::id(), fastrand::u64(..))))
    }

    /// What is in it ends up in packages, so nobody else may be able to write there.
    pub(crate) fn open(root: &Path) -> Result<Self> {
        let open = || {
            DirBuilder::new().recursive(true).mode(0o700).create(root)?;
            let (found, root) = (root.metadata()?, root.canonicalize()?);
            if found.uid() != rustix::process::geteuid().as_raw() || found.mode() & 0o022 != 0 {
                return Err(io::Error::other("other users can write to it"));
            }
            Ok(Self { root })
        };
        let advice = format!("name a folder of your own with {VARIABLE}");
        open().map_err(|cause| Error::new(format!("can't keep a cache in {}: {cause}; {advice}", root.display())))
    }

    /// Finds an entry without waiting for a writer.
    pub(crate) fn get(&self, shelf: Shelf, key: &str) -> Option<Entry> {
        let folder = self.root.join(shelf.name).join(key);
        let used = File::open(folder.join(USED)).ok()?;
        used.lock_shared().ok()?;
        _ = used.set_modified(SystemTime::now());
        // It may have been removed before we had the lock.
        let is_whole = used.metadata().ok()?.nlink() > 0 && shelf.essentials.iter().all(|it| folder.join(it).exists());
        is_whole.then_some(Entry { folder, _used: used })
    }

    pub(crate) fn writer(&self, progress: &dyn Progress) -> Result<Writer<'_>> {
        let path = self.root.join("bindgen-fut.lock");
        let lock = File::create(&path).map_err(|cause| Error::io("write", &path, &cause))?;
        if lock.try_lock().is_err() {
            progress.step("Waiting for another build");
            lock.lock().map_err(|cause| Error::io("lock", &path, &cause))?;
        }
        Ok(Writer { cache: self, lock })
    }
}

/// Closing the file is not enough: a child that another thread has forked meanwhile would go on holding the lock.
impl Drop for Writer<'_> {
    fn drop(&mut self) {
        _ = self.lock.unlock();
    }
}

impl Writer<'_> {
    /// Finds an entry, or has `fill` make it in an empty folder. It counts as made only once that has succeeded.
    pub(crate) fn get_or_make(&self, shelf: Shelf, key: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<Entry> {
        if let Some(entry) = self.cache.get(shelf, key) {
            return Ok(entry);
        }
        let entries = self.cache.root.join(shelf.name);
        let folder = entries.join(key);
        // Whatever is left of it now counts as unfinished.
        _ = fs::remove_file(folder.join(USED));
        make_room(&entries, shelf.capacity);
        fs::create_dir_all(&folder).map_err(|cause| Error::io("make", &folder, &cause))?;
        fill(&folder)?;
        let used = File::create(folder.join(USED)).and_then(|used| used.lock_shared().map(|()| used));
        Ok(Entry { _used: used.map_err(|cause| Error::io("write to", &folder, &cause))?, folder })
    }
}

/// Removes unfinished entries, and the oldest that are not in use. What can't be removed is left for the next time.
fn make_room(entries: &Path, capacity: usize) {
    let is_key = |name: &[u8]| name.len() == 2 * KEY_BYTES && name.iter().all(u8::is_ascii_hexdigit);
    let found = fs::read_dir(entries).into_iter().flatten().flatten();
    let folders = found.filter(|it| is_key(it.file_name().as_encoded_bytes())).map(|it| it.path());
    let last_use = |folder: &Path| folder.join(USED).metadata().and_then(|found| found.modified()).ok();
    let mut dated: Vec<_> = folders.map(|folder| (Reverse(last_use(&folder)), folder)).collect();
    dated.sort();
    for (rank, (Reverse(last_use), folder)) in dated.iter().enumerate() {
        let mark = folder.join(USED);
        // The mark goes first, so that an entry which is half removed counts as unfinished.
        let unmark = || File::open(&mark).is_ok_and(|used| used.try_lock().is_ok() && fs::remove_file(&mark).is_ok());
        if last_use.is_none() || (rank + 1 >= capacity && unmark()) {
            _ = fs::remove_dir_all(folder);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::thread;
    use std::time::Duration;

    use tempfile::TempDir;

    use super::*;

    const SHELF: Shelf = Shelf { name: "things", capacity: 2, essentials: &[] };

    fn new_cache() -> (TempDir, Cache) {
        let folder = TempDir::new().unwrap();
        let cache = Cache::open(&folder.path().join("cache")).unwrap();
        (folder, cache)
    }

    fn make(cache: &Cache, name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<Entry> {
        cache.writer(&())?.get_or_make(SHELF, &key([name]), fill)
    }

    /// Makes an entry that was last used this many seconds ago.
    fn make_aged(cache: &Cache, name: &str, age: u64) -> Entry {
        let entry = make(cache, name, |_| Ok(())).unwrap();
        entry._used.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        entry
    }

    #[test]
    fn only_the_oldest_unused_entries_of_ours_are_removed() {
        let (_folder, cache) = new_cache();
        let has = |name| cache.root.join("things").join(key([name])).exists();
        let held = make_aged(&cache, "held", 40);
        fs::create_dir(cache.root.join("things/theirs")).unwrap();
        make_aged(&cache, "used again", 30);
        make_aged(&cache, "old", 20);
        assert_eq!(["held", "used again", "old"].map(has), [true; 3]);
        cache.get(SHELF, &key(["used again"])).unwrap();
        drop(held);
        make_aged(&cache, "new", 0);
        assert_eq!(["held", "used again", "old", "new"].map(has), [false, true, false, true]);
        assert!(cache.root.join("things/theirs").exists());
    }

    #[test]
    fn an_unfinished_entry_is_made_afresh() {
        let (_folder, cache) = new_cache();
        let interrupted = make(&cache, "a", |folder| {
            fs::write(folder.join("half"), "").unwrap();
            Err(Error::new("interrupted"))
        });
        assert!(interrupted.is_err() && cache.get(SHELF, &key(["a"])).is_none());
        assert!(!make(&cache, "a", |_| Ok(())).unwrap().folder.join("half").exists());
    }

    #[test]
    fn an_entry_that_has_lost_a_file_is_made_afresh() {
        let ((_folder, cache), shelf, key) = (new_cache(), Shelf { essentials: &["a", "b"], ..SHELF }, key([]));
        let make = |text: &str| {
            let fill = |folder: &Path| {
                assert_eq!(fs::read_dir(folder).unwrap().count(), 0);
                shelf.essentials.iter().for_each(|name| fs::write(folder.join(name), text).unwrap());
                Ok(())
            };
            cache.writer(&()).unwrap().get_or_make(shelf, &key, fill).unwrap().folder
        };
        fs::remove_file(make("first").join("b")).unwrap();
        assert!(cache.get(shelf, &key).is_none());
        make("second");
        assert_eq!(fs::read_to_string(make("third").join("b")).unwrap(), "second");
    }

    #[test]
    fn rivals_make_an_entry_once() {
        let ((_folder, cache), made) = (new_cache(), AtomicUsize::new(0));
        let fill = |_: &Path| {
            made.fetch_add(1, Ordering::Relaxed);
            thread::sleep(Duration::from_millis(20));
            Ok(())
        };
        thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| make(&cache, "a", fill).unwrap())));
        assert_eq!(made.into_inner(), 1);
    }

    #[test]
    fn a_copy_of_a_writers_file_does_not_keep_its_lock() {
        let (_folder, cache) = new_cache();
        let _inherited = cache.writer(&()).unwrap().lock.try_clone().unwrap();
        File::open(cache.root.join("bindgen-fut.lock")).unwrap().try_lock().unwrap();
    }

    #[test]
    fn it_is_private() {
        let (_folder, cache) = new_cache();
        assert_eq!(cache.root.metadata().unwrap().mode() & 0o777, 0o700);
        fs::set_permissions(&cache.root, fs::Permissions::from_mode(0o777)).unwrap();
        assert!(Cache::open(&cache.root).err().unwrap().to_string().contains("other users can write"));
    }
}
